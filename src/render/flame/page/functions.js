/* The table of the functions that weigh most in the view, or that changed most. */
"use strict";

const MOST_FUNCTIONS = 100;

/**
 * A column's numbers are by frame.
 * @typedef {{title: string, hint: string, values: Float64Array, cell: (value: number) => HTMLElement}} Column
 */

class Functions {
	/** @param {Recording} recording @param {View} view @param {(frame: number) => void} choose */
	constructor(recording, view, choose) {
		this.recording = recording;
		this.view = view;
		this.choose = choose;
		this.order = 0;
		/** @type {Column[]} */
		this.columns = [];
		/** @type {Uint8Array | null} */
		this.matches = null;
	}

	/** Call when the recording has been weighed again. */
	rebuild() {
		this.columns = this.recording.sides.length > 1 ? this.changeColumns() : this.shareColumns();
	}

	/** @returns {Column[]} */
	shareColumns() {
		const { self, total } = this.recording.sumFunctions(0, eventOf(this.recording, this.view).blocked);
		const whole = this.recording.weights[0].total[0];
		/** @param {number} value */
		const cell = (value) => element("td", value ? "" : "faint", formatShare(value, whole));

		return [{ title: "Self", hint: "Spent in the function itself", values: self, cell },
			{ title: "Total", hint: "With all that it called", values: total, cell }];
	}

	/** @returns {Column[]} */
	changeColumns() {
		const event = eventOf(this.recording, this.view);
		const [after, before] = this.recording.weights.map(({ recorded }, side) =>
			this.recording.sumFunctions(side, event.blocked).self
				.map((amount) => rateOf(event, amount, recorded)));
		const hint = `${rateUnit(event)} on average, in the function itself`;
		/** @param {number} value */
		const cell = (value) => element("td", "faint", formatRate(value));

		return [
			{ title: "Change", hint, values: after.map((value, frame) => value - before[frame]),
				cell: (value) => element("td", value > 0 ? "grew" : value < 0 ? "shrank" : "",
					(value < 0 ? "−" : "+") + formatRate(Math.abs(value))) },
			{ title: "Before", hint, values: before, cell },
			{ title: "After", hint, values: after, cell },
		];
	}

	/**
	 * A thread's name is a function only for the samples that have no stack.
	 * @param {number} frame
	 */
	isListed(frame) {
		const columns = this.recording.frames[frame].kind === Kind.LABEL ? this.columns.slice(0, 1) : this.columns;

		return (!this.matches || this.matches[frame]) && columns.some(({ values }) => values[frame]);
	}

	show() {
		const { values } = this.columns[this.order];
		const last = this.columns[this.columns.length - 1].values;
		const frames = Array.from(values.keys()).filter((frame) => this.isListed(frame))
			.sort((a, b) => Math.abs(values[b]) - Math.abs(values[a]) || last[b] - last[a]).slice(0, MOST_FUNCTIONS);
		const heads = this.columns.map(({ title, hint }, index) => element("th", "",
			Object.assign(toggle(title, index === this.order, () => {
				this.order = index;
				this.show();
			}), { title: hint })));

		pick("#functions thead tr", HTMLElement).replaceChildren(...heads, element("th", "", "Function"));
		pick("#functions tbody", HTMLElement).replaceChildren(
			...frames.map((frame) => this.makeRow(frame, Math.abs(values[frame] / values[frames[0]]) || 0)));
	}

	/** @param {number} frame @param {number} bar */
	makeRow(frame, bar) {
		const { name, binary } = this.recording.frames[frame];
		const row = element("tr", "", ...this.columns.map(({ values, cell }) => cell(values[frame])),
			element("td", "", element("span", "", name),
				element("span", "faint", binary && !name.startsWith(`${binary}+`) ? binary : "")));

		row.title = binary ? `${name}\n${binary}` : name;
		row.style.setProperty("--bar", `${100 * bar}%`);
		row.addEventListener("click", () => this.choose(frame));
		return row;
	}
}
