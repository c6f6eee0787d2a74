/* The tree as it is drawn, either way up. Boxes are made only for what is wide enough to show. */
"use strict";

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

/** The stacks that end in the same frames, above the callers in which they differ. */
class CallerBox extends Box {
	/** @param {Recording} recording @param {CallerBox | null} parent @param {number} frame */
	constructor(recording, parent, frame) {
		super(recording, parent, frame);
		/**
		 * Two numbers a stack: its last node, and its next node toward the root.
		 * @type {number[]}
		 */
		this.stacks = [];
		/**
		 * By frame, and all zeros between calls. The boxes of one tree share it.
		 * @type {Float64Array}
		 */
		this.sums = parent ? parent.sums : new Float64Array(recording.frames.length);
	}

	/** @param {Recording} recording */
	static root(recording) {
		const { weights, frame } = recording;
		const [one, other] = [weights[0].self, weights[weights.length - 1].self];
		const root = new CallerBox(recording, null, frame[0]);

		for (let node = 1; node < frame.length; node++)
			if (one[node] || other[node])
				root.add(node, node);
		return root;
	}

	/** @param {number} last @param {number} next */
	add(last, next) {
		const { weights } = this.recording;

		if (next !== 0)
			this.stacks.push(last, next);
		for (let side = 0; side < weights.length; side++) {
			this.amounts[side] += weights[side].self[last];
			this.samples[side] += weights[side].selfSamples[last];
		}
	}

	/** @param {number} side @param {Wanted} wanted @returns {Box[]} */
	children(side, wanted) {
		const { stacks, sums, recording } = this;
		const { self } = recording.weights[side];
		/** @type {Map<number, CallerBox>} */
		const children = new Map();

		for (let i = 0; i < stacks.length; i += 2)
			sums[recording.frame[stacks[i + 1]]] += self[stacks[i]];
		for (let i = 0; i < stacks.length; i += 2) {
			const frame = recording.frame[stacks[i + 1]];

			if (sums[frame] && wanted(frame, sums[frame]))
				children.set(frame, new CallerBox(recording, this, frame));
			sums[frame] = 0;
			const child = children.get(frame);

			if (child)
				child.add(stacks[i], recording.caller[stacks[i + 1]]);
		}
		return Array.from(children.values()).sort((a, b) => b.amounts[side] - a.amounts[side]);
	}
}
