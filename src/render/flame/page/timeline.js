/* Load over time, stacked by cgroup. Dragging across it picks the range. */
"use strict";

const PLOT_TOP = 18;
const AXIS_HEIGHT = 20;
const TICK_SPACINGS_MS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 15e3, 3e4, 6e4, 12e4,
	3e5, 6e5, 9e5, 18e5, 36e5, 72e5, 108e5, 216e5, 432e5, 864e5];

/**
 * One cgroup, or with no path all the others. `amounts` is by side and step.
 * @typedef {{path: string | null, label: string, colour: string, amounts: Float64Array[]}} Band
 */

/**
 * The heaviest cgroups of a view, and the rest as one.
 * @param {Recording} recording @param {View} view
 */
function findBands(recording, view) {
	const slices = recording.sides.map((_, side) => recording.slicesIn(side, view));
	const sums = new Float64Array(recording.cgroups.length);
	const makeAmounts = () => recording.sides.map((side) => new Float64Array(side.stepCount));

	for (const slice of slices.flat())
		sums[slice.cgroup] += slice.amount;
	const ranked = Array.from(sums.keys()).filter((cgroup) => sums[cgroup])
		.sort((a, b) => sums[b] - sums[a]);
	const shown = ranked.slice(0, BAND_COLOURS.length);
	const colours = assignColours(shown);
	/** @type {Band[]} */
	const bands = shown.map((cgroup, rank) => {
		const { path, container } = recording.cgroups[cgroup];

		return { path, label: shortenPath(container || path, 44), colour: colours[rank], amounts: makeAmounts() };
	});

	if (ranked.length > shown.length)
		bands.push({ path: null, label: formatThings(ranked.length - shown.length, "other"),
			colour: OTHERS_COLOUR, amounts: makeAmounts() });
	slices.forEach((ofSide, side) => {
		for (const { cgroup, step, amount } of ofSide)
			(bands[shown.indexOf(cgroup)] || bands[shown.length]).amounts[side][step] += amount;
	});
	return bands;
}

/**
 * A cgroup keeps its colour from view to view, unless a heavier one has it.
 * @param {number[]} cgroups
 */
function assignColours(cgroups) {
	const free = new Set(BAND_COLOURS);
	const kept = cgroups.map((cgroup) => BAND_COLOURS[cgroup % BAND_COLOURS.length])
		.map((colour) => (free.delete(colour) ? colour : null));
	const spare = Array.from(free);

	return kept.map((colour) => colour || spare.shift() || OTHERS_COLOUR);
}

/**
 * The next round figure, for the top of a scale. A little may overshoot it, as a full host's samples do.
 * @param {number} value
 */
function roundUp(value) {
	const scale = 10 ** Math.floor(Math.log10(value || 1));

	return scale * ([1, 1.5, 2, 2.5, 3, 4, 5, 6, 8].find((digit) => digit * scale * 1.02 >= value) || 10);
}

/**
 * The round times of the clock, in ms.
 * @param {SideData} side @param {number} spacing
 */
function tickTimes(side, spacing) {
	const times = [];

	for (const clock of side.clocks)
		for (let ms = spacing - (clock.originMs % spacing); ms * 1e6 < side.until; ms += spacing)
			if (clockAt(side, ms * 1e6) === clock)
				times.push(ms);
	return times;
}

class Timeline {
	/** @param {SideData} side @param {number} index @param {string} title @param {(steps: Steps) => void} choose */
	constructor(side, index, title, choose) {
		this.side = side;
		this.index = index;
		this.title = title;
		this.choose = choose;
		this.steps = this.whole();
		/** @type {Band[]} */
		this.bands = [];
		/** @type {EventData} */
		this.event = NO_EVENT;
		/** The rate at the top of the plot. */
		this.ceiling = 1;
		/**
		 * Where a drag began.
		 * @type {number | null}
		 */
		this.anchor = null;
		this.dragged = false;
		/** As last painted. */
		this.width = 0;
		this.recorded = Array.from({ length: side.stepCount },
			(_, step) => recordedIn(side, { first: step, end: step + 1 }));
		/** Stacks that are cut short lose no time, and are spread over all of it. */
		this.losses = side.losses.filter(({ kind, matters }) =>
			kind === "gap" || (matters && !kind.endsWith("-stacks")));
		this.canvas = element("canvas", "");
		this.caption = element("div", "caption");
		pick("#timelines", HTMLElement).append(element("div", "", this.caption, this.canvas));
		this.canvas.addEventListener("pointerdown", (pointer) => this.press(pointer));
		this.canvas.addEventListener("pointermove", (pointer) => this.move(pointer));
		this.canvas.addEventListener("pointerup", () => this.release());
		this.canvas.addEventListener("pointercancel", () => this.release());
		this.canvas.addEventListener("pointerleave", hideTip);
	}

	whole() {
		return { first: 0, end: this.side.stepCount };
	}

	/** @param {number} time */
	xOf(time) {
		const { since, until } = this.side;

		return snap(Math.min(Math.max((time - since) / (until - since || 1), 0), 1) * this.width);
	}

	/** @param {number} x */
	stepAt(x) {
		const { since, until, step, stepCount } = this.side;
		const time = since + (x / this.width) * (until - since);

		return Math.min(Math.max(Math.floor(time / step), 0), stepCount - 1);
	}

	/**
	 * A step of which only a sliver was recorded would else be a spike.
	 * @param {Band} band @param {number} step
	 */
	rateAt(band, step) {
		const time = Math.max(this.recorded[step], Math.min(this.side.step, this.side.recorded) / 2);

		return rateOf(this.event, band.amounts[this.index][step], time);
	}

	peak() {
		return Math.max(...this.recorded.map((_, step) =>
			this.bands.reduce((sum, band) => sum + this.rateAt(band, step), 0)));
	}

	/** @param {PointerEvent} pointer */
	press(pointer) {
		if (pointer.button !== 0)
			return;
		this.canvas.setPointerCapture(pointer.pointerId);
		this.anchor = pointer.offsetX;
		this.dragged = false;
		hideTip();
	}

	/** @param {PointerEvent} pointer */
	move(pointer) {
		if (this.anchor === null) {
			showTip(pointer, this.describe(pointer.offsetX));
		} else if (this.dragged || Math.abs(pointer.offsetX - this.anchor) > 2) {
			const ends = [this.stepAt(this.anchor), this.stepAt(pointer.offsetX)];
			const steps = { first: Math.min(...ends), end: Math.max(...ends) + 1 };

			this.dragged = true;
			if (steps.first !== this.steps.first || steps.end !== this.steps.end)
				this.choose(this.steps = steps);
		}
	}

	release() {
		if (this.anchor !== null)
			this.choose(this.dragged ? this.steps : this.whole());
		this.anchor = null;
	}

	/** @param {number} x */
	describe(x) {
		const { side } = this;
		const step = this.stepAt(x);
		const span = spanOf(side, { first: step, end: step + 1 });
		const lines = [pair(element("b", "", formatClock(side, step * side.step, side.step)),
			this.recorded[step] > 0 ? rateUnit(this.event) : "not recorded")];

		for (const band of this.bands.filter((each) => each.amounts[this.index][step]).reverse())
			lines.push(pair(element("span", "", swatch(band.colour), band.label), formatRate(this.rateAt(band, step))));
		for (const mark of side.marks.filter(({ time }) => Math.abs(this.xOf(time) - x) < 8))
			lines.push(pair(`Trigger ${mark.trigger}`, mark.reason));
		for (const loss of this.losses.filter(({ since, until }) => since < span.until && until >= span.since))
			lines.push(pair(loss.kind, `${formatCount(loss.count)} in ${formatDuration(loss.until - loss.since)}`));
		return lines;
	}

	paint() {
		const context = beginPainting(this.canvas);
		const floor = this.canvas.clientHeight - AXIS_HEIGHT;

		this.width = this.canvas.clientWidth;
		context.font = "11px system-ui, sans-serif";
		this.paintAxes(context, floor);
		this.paintBands(context, floor);
		this.paintLosses(context, floor);
		this.paintChoice(context, floor);
		this.paintMarks(context, floor);
	}

	/** @param {CanvasRenderingContext2D} context @param {number} floor */
	paintAxes(context, floor) {
		const { side, width } = this;
		const least = ((side.until - side.since) / 1e6) * (110 / width);
		const spacing = TICK_SPACINGS_MS.find((each) => each >= least) || Math.ceil(least / 864e5) * 864e5;

		context.fillStyle = themed("line");
		for (const y of [PLOT_TOP, (PLOT_TOP + floor) / 2, floor])
			context.fillRect(0, snap(y), width, 1);
		context.fillStyle = themed("faint");
		const unit = rateUnit(this.event).replace(/s\b/, this.ceiling === 1 ? "" : "s");

		context.fillText(`${this.ceiling < 1e4 ? formatReal(this.ceiling) : formatRate(this.ceiling)} ${unit}`, 0,
			PLOT_TOP - 7);
		for (const ms of tickTimes(side, spacing)) {
			const label = formatClock(side, ms * 1e6, spacing * 1e6);
			const x = this.xOf(ms * 1e6);
			const half = context.measureText(label).width / 2;

			if (x >= half && x + half <= width) {
				context.fillRect(x, floor, 1, 4);
				context.fillText(label, x - half, floor + 12);
			}
		}
	}

	/** @param {CanvasRenderingContext2D} context @param {number} floor */
	paintBands(context, floor) {
		const scale = (floor - PLOT_TOP) / this.ceiling;

		for (let step = 0; step < this.side.stepCount; step++) {
			const x = this.xOf(step * this.side.step);
			const width = this.xOf((step + 1) * this.side.step) - x;
			let base = floor;

			for (const band of this.bands) {
				const top = base - this.rateAt(band, step) * scale;

				context.fillStyle = band.colour;
				context.fillRect(x, snap(top), width > 8 ? width - 1 : width, snap(base) - snap(top));
				base = top;
			}
		}
	}

	/**
	 * A gap is hatched, so that it is not taken for idleness.
	 * @param {CanvasRenderingContext2D} context @param {number} floor
	 */
	paintLosses(context, floor) {
		const height = floor - PLOT_TOP;

		context.fillStyle = themed("warning");
		context.strokeStyle = themed("faint");
		for (const loss of this.losses) {
			const x = this.xOf(loss.since);
			const width = Math.max(this.xOf(loss.until) - x, 2);

			context.fillRect(x, floor + 1, width, 2);
			if (loss.kind !== "gap")
				continue;
			context.save();
			context.beginPath();
			context.rect(x, PLOT_TOP, width, height);
			context.clip();
			context.beginPath();
			for (let from = x - height; from < x + width; from += 8) {
				context.moveTo(from, floor);
				context.lineTo(from + height, PLOT_TOP);
			}
			context.globalAlpha = 0.4;
			context.stroke();
			context.restore();
		}
	}

	showCaption() {
		const { side } = this;
		const { since, until } = spanOf(side, this.steps);
		const chosen = `${formatClock(side, since, side.step)} to ${formatClock(side, until, side.step)}`;

		this.caption.replaceChildren(element("b", "", this.title), isWhole(side, this.steps)
			? element("span", "faint", "Drag to pick a range")
			: element("span", "", element("b", "", chosen), ` (${formatDuration(until - since)})`));
	}

	/** @param {CanvasRenderingContext2D} context @param {number} floor */
	paintChoice(context, floor) {
		const { since, until } = spanOf(this.side, this.steps);
		const [left, right] = [this.xOf(since), this.xOf(until)];

		if (isWhole(this.side, this.steps))
			return;
		context.fillStyle = themed("card");
		context.globalAlpha = 0.62;
		context.fillRect(0, PLOT_TOP, left, floor - PLOT_TOP);
		context.fillRect(right, PLOT_TOP, this.width - right, floor - PLOT_TOP);
		context.globalAlpha = 1;
		context.strokeStyle = themed("accent");
		context.lineWidth = 2;
		context.strokeRect(left, PLOT_TOP, right - left, floor - PLOT_TOP);
	}

	/** @param {CanvasRenderingContext2D} context @param {number} floor */
	paintMarks(context, floor) {
		/* A name is left out where it would run into the scale or the name before it. */
		let free = 90;

		context.fillStyle = themed("grew");
		for (const { time, trigger } of this.side.marks) {
			const x = this.xOf(time);
			const label = fitText(context, trigger, Math.min(160, this.width - x - 8));

			context.fillRect(x, PLOT_TOP - 8, 1, floor - PLOT_TOP + 8);
			context.fill(new Path2D(`M${x - 4} ${PLOT_TOP - 12}h9l-4.5 8z`));
			if (x > free) {
				context.fillText(label, x + 8, PLOT_TOP - 7);
				free = x + 14 + context.measureText(label).width;
			}
		}
	}
}
