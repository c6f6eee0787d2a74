/* The tree as it is drawn, either way up. A box finds its children only once it is wide enough to show them. */
"use strict";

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
		/** @type {Box[] | null} */
		this.found = null;
	}

	children() {
		return this.found || (this.found = this.findChildren());
	}

	/** @returns {Box[]} */
	findChildren() {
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

		for (const frame of path) {
			const next = box.children().find((child) => child.frame === frame);

			if (!next || !next.amounts[side])
				break;
			box = next;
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

	/** @returns {Box[]} */
	findChildren() {
		const { end, weights } = this.recording;
		const children = [];

		for (let node = this.node + 1; node < end[this.node]; node = end[node])
			if (weights[0].total[node] || weights[weights.length - 1].total[node])
				children.push(new CallBox(this.recording, this, node));
		return children;
	}
}

/** The stacks that end in the same frames, above the callers in which they differ. */
class CallerBox extends Box {
	/** @param {Recording} recording @param {Box | null} parent @param {number} frame */
	constructor(recording, parent, frame) {
		super(recording, parent, frame);
		/**
		 * Two numbers a stack: its last node, and its next node toward the root.
		 * @type {number[]}
		 */
		this.stacks = [];
	}

	/** @param {Recording} recording */
	static root(recording) {
		const { weights, frame } = recording;
		const root = new CallerBox(recording, null, frame[0]);

		for (let node = 1; node < frame.length; node++)
			if (weights[0].self[node] || weights[weights.length - 1].self[node])
				root.add(node, node);
		return root;
	}

	/** @param {number} last @param {number} next */
	add(last, next) {
		const { weights } = this.recording;

		this.stacks.push(last, next);
		for (let side = 0; side < weights.length; side++) {
			this.amounts[side] += weights[side].self[last];
			this.samples[side] += weights[side].selfSamples[last];
		}
	}

	/** @returns {Box[]} */
	findChildren() {
		const { stacks, recording } = this;
		/** @type {Map<number, CallerBox>} */
		const children = new Map();

		for (let i = 0; i < stacks.length; i += 2) {
			const node = stacks[i + 1];
			const frame = recording.frame[node];
			let child = children.get(frame);

			if (node === 0)
				continue;
			if (!child)
				children.set(frame, child = new CallerBox(recording, this, frame));
			child.add(stacks[i], recording.caller[node]);
		}
		this.stacks = [];
		return Array.from(children.values()).sort((a, b) => b.amounts[0] - a.amounts[0]);
	}
}
