/* The recording, and its sums for a view. Each sum is a few passes over flat arrays. */
"use strict";

const Kind = { USER: 0, KERNEL: 1, GENERATED: 2, LABEL: 3, RUNNABLE: 4 };

/** A sweep does about this many nodes in the time of one stack's walk to the root. */
const NODES_A_WALK = 10;

/**
 * Stands in on a page without samples.
 * @type {EventData}
 */
const NO_EVENT = { name: "No event", timed: true, blocked: false, basePeriod: 0, truncated: [] };

/** @typedef {{name: string, binary: string | null, kind: number}} Frame */
/** @typedef {{event: number, cgroup: number, step: number, cells: number[], samples: number, amount: number}} Slice */

/** The amounts of one side, by node. `total` and `samples` include callees. */
class Weights {
	/** @param {number} count */
	constructor(count) {
		this.self = new Float64Array(count);
		this.selfSamples = new Float64Array(count);
		this.total = new Float64Array(count);
		this.samples = new Float64Array(count);
		this.recorded = 0;
		/**
		 * Those that are summed here.
		 * @type {Set<Slice>}
		 */
		this.slices = new Set();
	}
}

class Recording {
	/** @param {PageData} data */
	constructor(data) {
		const count = data.nodes.length / 2;

		this.events = data.events;
		this.cgroups = data.cgroups;
		this.cgroupFilter = data.cgroupFilter;
		this.otherFilter = data.otherFilter;
		this.whyEmpty = data.whyEmpty;
		this.sides = data.sides;
		/** @type {Frame[]} */
		this.frames = data.frames.map(([name, binary, kind]) => ({ name, binary, kind }));
		this.caller = new Uint32Array(count);
		this.frame = new Uint32Array(count);
		/** A node and all below it are the nodes from itself up to this. */
		this.end = new Uint32Array(count);
		for (let node = count - 1; node >= 0; node--) {
			const caller = node - data.nodes[2 * node];

			this.caller[node] = caller;
			this.frame[node] = data.nodes[2 * node + 1];
			this.end[node] = this.end[node] || node + 1;
			this.end[caller] = this.end[caller] || this.end[node];
		}
		this.slices = data.sides.map((side) => side.slices.map((cells) => this.readSlice(cells)));
		this.weights = data.sides.map(() => new Weights(count));
	}

	/**
	 * Makes the numbers absolute, in place.
	 * @param {number[]} cells @returns {Slice}
	 */
	readSlice(cells) {
		const [event, cgroup, step] = cells;
		const slice = { event, cgroup, step, cells, samples: 0, amount: 0 };

		for (let i = 3, node = 0; i < cells.length; i += 3) {
			cells[i] = node += cells[i];
			/* Samples without a period weigh one each. */
			cells[i + 2] = cells[i + 2] + cells[i + 1] * this.events[event].basePeriod || cells[i + 1];
			slice.samples += cells[i + 1];
			slice.amount += cells[i + 2];
		}
		return slice;
	}

	/**
	 * Those of a view's event and cgroup, at any time.
	 * @param {number} side @param {View} view
	 */
	slicesIn(side, view) {
		const wanted = this.cgroups.map(({ path }) => isWithin(path, view.cgroup));

		return this.slices[side].filter((slice) => slice.event === view.event && wanted[slice.cgroup]);
	}

	/**
	 * Fills in `weights`.
	 * @param {number} side @param {View} view
	 */
	weigh(side, view) {
		const weights = this.weights[side];
		const { first, end } = view.ranges[side];
		const wanted = new Set(this.slicesIn(side, view).filter(({ step }) => step >= first && step < end));
		const come = Array.from(wanted).filter((slice) => !weights.slices.has(slice));
		const gone = Array.from(weights.slices).filter((slice) => !wanted.has(slice));
		const stacks = [...come, ...gone].reduce((sum, { cells }) => sum + cells.length / 3 - 1, 0);

		/* A drag changes few stacks. Taking one away leaves a remainder unless the sums are exact. */
		if (stacks * NODES_A_WALK < this.caller.length &&
			Number.isSafeInteger(weights.total[0] + sumAmounts(come))) {
			come.forEach((slice) => this.walk(weights, slice, 1));
			gone.forEach((slice) => this.walk(weights, slice, -1));
		} else {
			this.sweep(weights, wanted);
		}
		weights.slices = wanted;
		weights.recorded = recordedIn(this.sides[side], view.ranges[side]);
	}

	/**
	 * Adds a slice's stacks, or takes them away, one by one.
	 * @param {Weights} weights @param {Slice} slice @param {number} sign
	 */
	walk({ self, selfSamples, total, samples }, slice, sign) {
		const { cells } = slice;
		const { caller } = this;

		for (let i = 3; i < cells.length; i += 3) {
			const count = sign * cells[i + 1];
			const amount = sign * cells[i + 2];

			selfSamples[cells[i]] += count;
			self[cells[i]] += amount;
			for (let node = cells[i]; node > 0; node = caller[node]) {
				samples[node] += count;
				total[node] += amount;
			}
		}
		samples[0] += sign * slice.samples;
		total[0] += sign * slice.amount;
	}

	/**
	 * Sums afresh, in one pass over the whole tree.
	 * @param {Weights} weights @param {Set<Slice>} slices
	 */
	sweep({ self, selfSamples, total, samples }, slices) {
		const { caller } = this;

		self.fill(0);
		selfSamples.fill(0);
		for (const { cells } of slices)
			for (let i = 3; i < cells.length; i += 3) {
				selfSamples[cells[i]] += cells[i + 1];
				self[cells[i]] += cells[i + 2];
			}
		total.set(self);
		samples.set(selfSamples);
		for (let node = caller.length - 1; node > 0; node--) {
			total[caller[node]] += total[node];
			samples[caller[node]] += samples[node];
		}
	}

	/**
	 * By frame. A function that recurses counts once in `total`. Every blocked stack ends in the
	 * scheduler, so its `self` goes to whatever called the kernel.
	 * @param {number} side @param {boolean} blocked
	 */
	sumFunctions(side, blocked) {
		const weights = this.weights[side];
		const self = new Float64Array(this.frames.length);
		const total = new Float64Array(this.frames.length);
		const countedUntil = new Uint32Array(this.frames.length);

		for (let node = 1; node < this.frame.length; node = weights.total[node] ? node + 1 : this.end[node]) {
			const frame = this.frame[node];
			let owner = node;

			while (blocked && weights.self[node] && this.frames[this.frame[owner]].kind === Kind.KERNEL)
				owner = this.caller[owner];
			self[this.frame[owner]] += weights.self[node];
			if (node >= countedUntil[frame]) {
				total[frame] += weights.total[node];
				countedUntil[frame] = this.end[node];
			}
		}
		return { self, total };
	}

	/**
	 * The amount of the stacks that hold a match.
	 * @param {number} side @param {Uint8Array} matches
	 */
	sumMatches(side, matches) {
		const { total } = this.weights[side];
		let sum = 0;

		for (let node = 1; node < total.length;) {
			const found = matches[this.frame[node]];

			sum += found * total[node];
			node = found || !total[node] ? this.end[node] : node + 1;
		}
		return sum;
	}
}

/** @param {Slice[]} slices */
function sumAmounts(slices) {
	return slices.reduce((sum, { amount }) => sum + amount, 0);
}

/** @param {string} path @param {string} ancestor */
function isWithin(path, ancestor) {
	return ancestor === "/" || path === ancestor || path.startsWith(ancestor + "/");
}

/** @param {SideData} side @param {Steps} steps */
function isWhole(side, steps) {
	return steps.first === 0 && steps.end === side.stepCount;
}

/** @param {SideData} side @param {Steps} steps @returns {Span} */
function spanOf(side, steps) {
	return {
		since: Math.max(steps.first * side.step, side.since),
		until: Math.min(steps.end * side.step, side.until),
	};
}

/** @param {Span} a @param {Span} b */
function overlap(a, b) {
	return Math.max(Math.min(a.until, b.until) - Math.max(a.since, b.since), 0);
}

/**
 * How long the recorder was watching, in ns.
 * @param {SideData} side @param {Steps} steps
 */
function recordedIn(side, steps) {
	const span = spanOf(side, steps);

	if (isWhole(side, steps))
		return side.recorded;
	return side.losses.reduce((left, loss) => left - (loss.kind === "gap" ? overlap(loss, span) : 0),
		span.until - span.since);
}

/** @param {Recording} recording @param {View} view */
function eventOf(recording, view) {
	return recording.events[view.event] || NO_EVENT;
}
