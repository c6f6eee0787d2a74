/* The tree as it is drawn, either way up. Boxes are made only for what is wide enough to show. */
"use strict";

const NO_FRAME = -1;

/** @typedef {(frame: number, amount: number) => boolean} Wanted */

class Box {
	/** @param {Recording} recording @param {Box | null} parent @param {number} frame */
	constructor(recording, parent, frame) {
		this.recording = recording;
		this.parent = parent;
		this.frame = frame;
		/** @type {number} */
		this.depth = parent ? parent.depth + 1 : 0;
		/** These two are by side. */
		this.amounts = [0, 0];
		this.samples = [0, 0];
	}

	/**
	 * Asks once about each child that has samples on that side, and makes those that are wanted.
	 * @param {number} _side @param {Wanted} _wanted @returns {Box[]}
	 */
	children(_side, _wanted) {
		return [];
	}

	/** The frames from the root, by which a box is found again after the view changes. */
	path() {
		const frames = [];

		for (let /** @type {Box} */ box = this; box.parent; box = box.parent)
			frames.push(box.frame);
		return frames.reverse();
	}

	/**
	 * As far along a path as has samples.
	 * @param {number[]} path @param {number} side
	 */
	follow(path, side) {
		/** @type {Box} */
		let box = this;

		for (const next of path) {
			const [child] = box.children(side, (frame) => frame === next);

			if (!child)
				break;
			box = child;
		}
		return box;
	}
}

/** A node, above the functions that it called. */
class CallBox extends Box {
	/** @param {Recording} recording @param {Box | null} parent @param {number} node */
	constructor(recording, parent, node) {
		super(recording, parent, recording.frame[node]);
		this.node = node;
		recording.weights.forEach((weights, side) => {
			this.amounts[side] = weights.total[node];
			this.samples[side] = weights.samples[node];
		});
	}

	/** @param {number} side @param {Wanted} wanted @returns {Box[]} */
	children(side, wanted) {
		const { end, frame } = this.recording;
		const { total } = this.recording.weights[side];
		const children = [];

		for (let node = this.node + 1; node < end[this.node]; node = end[node])
			if (total[node] && wanted(frame[node], total[node]))
				children.push(new CallBox(this.recording, this, node));
		return children;
	}
}

/**
 * The stacks from `first` up to `end`, which end in the same frames. Once it has been split, its
 * branch `i` has `frames[i]` next, and the stacks from `bounds[i]` up to `bounds[i + 1]`.
 * @typedef {{first: number, end: number, split: Split | null}} Run
 * @typedef {{frames: number[], bounds: number[], branches: Run[]}} Split
 */

/**
 * All stacks, ordered from their last frames toward the root for as far as anyone has looked. The
 * order is the same in every view, so a box's amount is the difference of two running sums.
 */
class Endings {
	/** @param {Recording} recording */
	constructor(recording) {
		const isLast = new Uint8Array(recording.frame.length);
		const nodes = [];

		for (const { cells } of recording.slices.flat())
			for (let i = 3; i < cells.length; i += 3)
				isLast[cells[i]] = 1;
		for (let node = 1; node < isLast.length; node++)
			if (isLast[node])
				nodes.push(node);
		this.recording = recording;
		/** By stack: its last node, and the next toward the root that it is not yet ordered by. */
		this.last = new Uint32Array(nodes);
		this.next = this.last.slice();
		/** By side and stack, the sums of those before it. */
		this.amounts = recording.sides.map(() => new Float64Array(this.last.length + 1));
		this.samples = recording.sides.map(() => new Float64Array(this.last.length + 1));
		/** @type {Run} */
		this.all = { first: 0, end: this.last.length, split: null };
	}

	/** @param {number} first @param {number} end */
	addUp(first, end) {
		const { last } = this;

		this.recording.weights.forEach(({ self, selfSamples }, side) => {
			const [amounts, samples] = [this.amounts[side], this.samples[side]];

			for (let stack = first; stack < end; stack++) {
				amounts[stack + 1] = amounts[stack] + self[last[stack]];
				samples[stack + 1] = samples[stack] + selfSamples[last[stack]];
			}
		});
	}

	/** @param {Run} run @returns {Split} */
	split({ first, end }) {
		const { frame, caller } = this.recording;
		const [last, next] = [this.last.slice(first, end), this.next.slice(first, end)];
		/**
		 * Stacks that have reached the root come first, and are in no branch.
		 * @type {Map<number, number[]>}
		 */
		const groups = new Map([[NO_FRAME, []]]);
		const bounds = [];
		let place = first;

		next.forEach((node, stack) => {
			const key = node ? frame[node] : NO_FRAME;
			const group = groups.get(key) || [];

			if (group.push(stack) === 1)
				groups.set(key, group);
		});
		for (const group of groups.values()) {
			for (const stack of group) {
				this.last[place] = last[stack];
				this.next[place++] = caller[next[stack]];
			}
			bounds.push(place);
		}
		this.addUp(first, end - 1);
		return { frames: Array.from(groups.keys()).slice(1), bounds, branches: [] };
	}
}

/** The stacks that end in the same frames, above the callers in which they differ. */
class CallerBox extends Box {
	/** @param {Endings} endings @param {Box | null} parent @param {number} frame @param {Run} run */
	constructor(endings, parent, frame, run) {
		super(endings.recording, parent, frame);
		this.endings = endings;
		this.run = run;
		endings.amounts.forEach((amounts, side) => {
			this.amounts[side] = amounts[run.end] - amounts[run.first];
			this.samples[side] = endings.samples[side][run.end] - endings.samples[side][run.first];
		});
	}

	/**
	 * For the recording as it is now weighed.
	 * @param {Endings} endings
	 */
	static root(endings) {
		endings.addUp(0, endings.all.end);
		return new CallerBox(endings, null, endings.recording.frame[0], endings.all);
	}

	/** @param {number} side @param {Wanted} wanted @returns {Box[]} */
	children(side, wanted) {
		const { endings, run } = this;
		const { frames, bounds, branches } = run.split = run.split || endings.split(run);
		const amounts = endings.amounts[side];
		const children = [];

		for (let i = 0; i < frames.length; i++) {
			const amount = amounts[bounds[i + 1]] - amounts[bounds[i]];

			if (amount > 0 && wanted(frames[i], amount)) {
				branches[i] = branches[i] || { first: bounds[i], end: bounds[i + 1], split: null };
				children.push(new CallerBox(endings, this, frames[i], branches[i]));
			}
		}
		return children.sort((a, b) => b.amounts[side] - a.amounts[side]);
	}
}
