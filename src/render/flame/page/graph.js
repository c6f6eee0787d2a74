/* The flame graph. The canvas is only as large as its window, and only what is in it is painted. */
"use strict";

const ROW_HEIGHT = 19;
const NARROWEST_BOX = 1;

/**
 * A box in its place. With no box, all the siblings that are too narrow to tell apart.
 * @typedef {{box: Box | null, x: number, width: number, holdsMatch?: boolean}} Placed
 */

class Graph {
	/** @param {Recording} recording @param {View} view @param {() => void} zoomed */
	constructor(recording, view, zoomed) {
		this.recording = recording;
		this.view = view;
		this.zoomed = zoomed;
		this.scroller = pick("#graph", HTMLElement);
		this.canvas = pick("#graph canvas", HTMLCanvasElement);
		/** @type {Box} */
		this.root = new CallBox(recording, null, 0);
		/**
		 * The path of the box that fills the width.
		 * @type {number[]}
		 */
		this.zoom = [];
		this.focus = this.root;
		/** @type {Endings | null} */
		this.endings = null;
		/**
		 * By depth.
		 * @type {Placed[][]}
		 */
		this.rows = [];
		/** @type {Uint8Array | null} */
		this.matches = null;
		/**
		 * By frame, for the theme and the event at hand. Whoever changes those clears it.
		 * @type {Map<number, string>}
		 */
		this.colours = new Map();
		this.outline = pick("#outline", HTMLElement);
		this.scroller.addEventListener("scroll", () => this.paint());
		this.canvas.addEventListener("pointermove", (pointer) => this.hover(pointer));
		this.canvas.addEventListener("pointerleave", () => this.hover(null));
		this.canvas.addEventListener("click", (pointer) => this.click(pointer));
	}

	/** Call when the recording has been weighed again. */
	rebuild() {
		if (this.view.inverted)
			this.root = CallerBox.root(this.endings = this.endings || new Endings(this.recording));
		else
			this.root = new CallBox(this.recording, null, 0);
	}

	layOut() {
		const width = this.canvas.clientWidth;

		this.hover(null);
		this.focus = this.root.follow(this.zoom, this.view.side);
		this.rows = Array.from({ length: this.focus.depth + 1 }, () => []);
		for (let /** @type {Box | null} */ box = this.focus; box; box = box.parent)
			this.rows[box.depth].push({ box, x: 0, width });
		const scale = width / this.focus.amounts[this.view.side];

		for (let row = this.rows[this.focus.depth]; (row = this.placeChildren(row, scale)).length;)
			this.rows.push(row);
		this.canvas.style.height = `${this.scroller.clientHeight}px`;
		pick("#extent", HTMLElement).style.height = `${this.rows.length * ROW_HEIGHT}px`;
	}

	/** @param {Placed[]} parents @param {number} scale */
	placeChildren(parents, scale) {
		/** @type {Placed[]} */
		const row = [];

		for (const parent of parents) {
			let { x } = parent;
			const narrow = { box: null, width: 0, holdsMatch: false };
			/** @type {Wanted} */
			const isWide = (frame, amount) => {
				if (amount * scale >= NARROWEST_BOX)
					return true;
				narrow.width += amount * scale;
				narrow.holdsMatch = narrow.holdsMatch || Boolean(this.matches && this.matches[frame]);
				return false;
			};

			for (const box of parent.box ? parent.box.children(this.view.side, isWide) : []) {
				row.push({ box, x, width: box.amounts[this.view.side] * scale });
				x += row[row.length - 1].width;
			}
			if (narrow.width >= NARROWEST_BOX)
				row.push({ ...narrow, x });
		}
		return row;
	}

	/** @param {Box} box @param {number} side */
	rate(box, side) {
		return rateOf(eventOf(this.recording, this.view), box.amounts[side], this.recording.weights[side].recorded);
	}

	/** @param {Box} box */
	colourOf(box) {
		if (this.recording.sides.length > 1)
			return changeColour(this.rate(box, 1), this.rate(box, 0), box.samples[0] + box.samples[1]);
		const colour = this.colours.get(box.frame) ||
			frameColour(this.recording.frames[box.frame], eventOf(this.recording, this.view).blocked);

		this.colours.set(box.frame, colour);
		return colour;
	}

	paint() {
		const context = beginPainting(this.canvas);
		const { scrollTop, clientHeight } = this.scroller;
		const end = Math.min((scrollTop + clientHeight) / ROW_HEIGHT, this.rows.length);
		const inks = { plain: themed("ink"), muted: themed("muted"), faint: themed("faint") };

		if (!this.root.amounts[this.view.side]) {
			context.font = "14px system-ui, sans-serif";
			context.textAlign = "center";
			context.fillStyle = inks.faint;
			context.fillText("No samples", this.canvas.clientWidth / 2, 80);
			return;
		}
		context.font = `11px ${themed("mono")}`;
		for (let depth = Math.floor(scrollTop / ROW_HEIGHT); depth < end; depth++)
			for (const placed of this.rows[depth])
				this.paintBox(context, placed, snap(depth * ROW_HEIGHT - scrollTop), inks);
	}

	/**
	 * @param {CanvasRenderingContext2D} context @param {Placed} placed @param {number} y
	 * @param {Record<string, string>} inks
	 */
	paintBox(context, placed, y, inks) {
		const { box } = placed;
		const x = snap(placed.x);
		const width = snap(placed.x + placed.width) - x - (placed.width > 3 ? 1 : 0);

		if (width <= 0)
			return;
		const found = box ? this.matches && this.matches[box.frame] : placed.holdsMatch;
		const muted = !box || (this.matches ? !found : box.depth < this.focus.depth);

		context.globalAlpha = !box || (muted && !this.matches) ? 0.4 : 1;
		context.fillStyle = found ? MATCH_COLOUR : box && !this.matches ? this.colourOf(box) : inks.muted;
		context.fillRect(x, y, width, ROW_HEIGHT - 1);
		if (box && width > 26) {
			context.globalAlpha = muted ? 0.75 : 1;
			context.fillStyle = muted || (!found && this.recording.sides.length > 1) ? inks.plain : "#14171c";
			context.fillText(fitName(context, this.recording.frames[box.frame], width - 7), x + 4, y + ROW_HEIGHT / 2);
		}
	}

	/** @param {MouseEvent} pointer */
	placedAt({ offsetX, offsetY }) {
		const row = this.rows[Math.floor((offsetY + this.scroller.scrollTop) / ROW_HEIGHT)] || [];

		return (this.root.amounts[this.view.side] &&
			row.find(({ x, width }) => offsetX >= x && offsetX < x + width)) || null;
	}

	/** @param {MouseEvent | null} pointer */
	hover(pointer) {
		const placed = pointer && this.placedAt(pointer);

		if (pointer && placed)
			showTip(pointer, placed.box ? this.describe(placed.box)
				: [element("span", "faint", "Too narrow to draw; zoom in, or search for them")]);
		else
			hideTip();
		this.canvas.style.cursor = placed && placed.box ? "pointer" : "";
		this.outline.hidden = !(placed && placed.box);
		if (placed && placed.box)
			Object.assign(this.outline.style, { left: `${snap(placed.x)}px`, top: `${placed.box.depth * ROW_HEIGHT}px`,
				width: `${placed.width - 1}px`, height: `${ROW_HEIGHT - 1}px` });
	}

	/** @param {MouseEvent} pointer */
	click(pointer) {
		const placed = this.placedAt(pointer);

		if (placed && placed.box) {
			this.zoom = placed.box.path();
			this.zoomed();
		}
	}

	/** @param {Box} box */
	describe(box) {
		const { side } = this.view;
		const event = eventOf(this.recording, this.view);
		const { name, binary } = this.recording.frames[box.frame];
		/** @param {number} amount */
		const share = (amount) => `${formatAmount(event, amount)}, ${formatShare(amount, this.root.amounts[side])}`;
		/** @param {number} each */
		const rate = (each) => `${formatRate(this.rate(box, each))} ${rateUnit(event)}`;
		const lines = [element("div", "name", name), element("div", "faint", binary || ""),
			pair("Total", share(box.amounts[side]))];

		if (box instanceof CallBox)
			lines.push(pair("Self", share(this.recording.weights[side].self[box.node])));
		if (!event.blocked)
			lines.push(pair("Samples", formatCount(box.samples[side])));
		if (this.recording.sides.length === 1)
			return [...lines, pair("On average", rate(0))];
		return [...lines, pair("Before", rate(1)), pair("After", rate(0)),
			pair("Change", formatChange(this.rate(box, 1), this.rate(box, 0)))];
	}
}
