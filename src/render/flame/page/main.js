/* Joins the controls to the view, and redoes once a frame whatever a change made stale. */
"use strict";

/** Each implies those before it. */
const Stale = { NOTHING: 0, PICTURE: 1, SEARCH: 2, SUMS: 3, BANDS: 4 };

class Page {
	/** @param {PageData} data */
	constructor(data) {
		this.recording = new Recording(data);
		this.timelines = data.sides.map((side, index) => new Timeline(side, index,
			data.sides.length > 1 ? SIDE_NAMES[index] : "Timeline by cgroup", (steps) => {
				this.view.ranges[index] = steps;
				this.change({}, Stale.SUMS);
			}));
		/** @type {View} */
		this.view = { event: data.mainEvent, side: 0, ...this.plainView() };
		this.graph = new Graph(this.recording, this.view, () => this.change({}, Stale.PICTURE));
		this.functions = new Functions(this.recording, this.view, (frame) => this.chooseFunction(frame));
		this.stale = Stale.BANDS;
		listCgroups(this.recording);
		this.listen();
		this.followTheme();
		this.update();
	}

	plainView() {
		return { cgroup: "/", ranges: this.timelines.map((timeline) => timeline.whole()), inverted: false, search: "" };
	}

	/** @param {Partial<View>} changes @param {number} stale */
	change(changes, stale) {
		if ("inverted" in changes)
			this.graph.zoom = [];
		Object.assign(this.view, changes);
		if (this.stale === Stale.NOTHING)
			requestAnimationFrame(() => this.update());
		this.stale = Math.max(this.stale, stale);
	}

	listen() {
		const cgroup = pick("#cgroup", HTMLSelectElement);
		const search = pick("#search", HTMLInputElement);
		const invert = () => this.change({ inverted: !this.view.inverted }, Stale.SUMS);

		cgroup.addEventListener("change", () => this.change({ cgroup: cgroup.value }, Stale.BANDS));
		search.addEventListener("input", () => this.change({ search: search.value }, Stale.SEARCH));
		pick("#invert", HTMLElement).addEventListener("click", invert);
		pick("#reset", HTMLElement).addEventListener("click", () => this.change(this.plainView(), Stale.BANDS));
		new ResizeObserver(() => this.change({}, Stale.PICTURE)).observe(this.graph.scroller);
		addEventListener("keydown", (key) => {
			const typing = key.target === search || key.ctrlKey || key.metaKey || key.altKey;

			if (key.key === "Escape")
				this.stepBack();
			else if (!typing && key.key === "/")
				search.focus();
			else if (!typing && key.key === "i")
				invert();
			else
				return;
			key.preventDefault();
		});
	}

	/** @param {number} frame */
	chooseFunction(frame) {
		const { name } = this.recording.frames[frame];
		const exactly = `^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;

		if (this.view.inverted && this.graph.root.follow([frame], this.view.side) !== this.graph.root) {
			this.graph.zoom = [frame];
			this.change({}, Stale.PICTURE);
		} else {
			this.change({ search: this.view.search === exactly ? "" : exactly }, Stale.SEARCH);
		}
	}

	/** Undoes the narrowest choice that is in force. */
	stepBack() {
		const { view, graph } = this;

		pick("#search", HTMLElement).blur();
		if (view.search) {
			this.change({ search: "" }, Stale.SEARCH);
		} else if (graph.zoom.length) {
			graph.zoom = [];
			this.change({}, Stale.PICTURE);
		} else {
			this.change(this.hasRange() ? { ranges: this.plainView().ranges } : { cgroup: "/" }, Stale.BANDS);
		}
	}

	hasRange() {
		return this.recording.sides.some((side, index) => !isWhole(side, this.view.ranges[index]));
	}

	followTheme() {
		const preference = matchMedia("(prefers-color-scheme: dark)");
		/** @param {boolean} dark */
		const apply = (dark) => {
			document.documentElement.classList.toggle("dark", dark);
			this.change({}, Stale.BANDS);
		};

		apply(preference.matches);
		preference.addEventListener("change", () => apply(preference.matches));
		pick("#theme", HTMLElement).addEventListener("click", () => apply(!isDark()));
	}

	update() {
		const { recording, view, graph, functions, stale } = this;
		/* Laying out the table takes longer than all the rest, so it waits for the end of a drag. */
		const dragging = this.timelines.some(({ anchor }) => anchor !== null);

		this.stale = Stale.NOTHING;
		if (stale >= Stale.BANDS)
			this.updateBands();
		this.timelines.forEach((timeline, index) => {
			timeline.steps = view.ranges[index];
			timeline.showCaption();
		});
		if (stale >= Stale.SUMS) {
			recording.sides.forEach((_, side) => recording.weigh(side, view));
			graph.rebuild();
			if (!dragging)
				functions.rebuild();
			showLegend(this.timelines[0].bands, view, (cgroup) => this.change({ cgroup }, Stale.BANDS));
		}
		if (stale >= Stale.SEARCH)
			this.updateSearch();
		if (stale >= Stale.SEARCH && !dragging)
			functions.show();
		graph.layOut();
		showSummary(graph);
		this.updateControls();
		graph.paint();
		this.timelines.forEach((timeline) => timeline.paint());
	}

	updateBands() {
		const { recording, view, timelines } = this;
		const bands = findBands(recording, view);
		const clocks = recording.events.filter(({ timed, blocked }) => timed && !blocked).length;

		showFacts(recording, view);
		showKey(recording, view);
		this.graph.colours.clear();
		for (const timeline of timelines)
			Object.assign(timeline, { bands, event: eventOf(recording, view) });
		const ceiling = roundUp(Math.max(...timelines.map((timeline) => timeline.peak())));

		for (const timeline of timelines)
			timeline.ceiling = ceiling;
		const events = recording.events.map(({ name, timed, blocked }, event) => toggle(
			blocked ? "Off CPU" : timed && clocks === 1 ? "On CPU" : name, event === view.event,
			() => this.change({ event }, Stale.BANDS)));

		pick("#events", HTMLElement).replaceChildren(
			...events.filter((_, event) => !recording.events[event].blocked),
			...events.filter((_, event) => recording.events[event].blocked));
		pick("#widths", HTMLElement).hidden = timelines.length === 1;
		pick("#widths", HTMLElement).replaceChildren(...[1, 0].map((side) => toggle(
			SIDE_NAMES[side], side === view.side, () => this.change({ side }, Stale.BANDS))));
	}

	updateSearch() {
		const { recording, view } = this;
		const found = view.search ? searchFrames(recording.frames, recording.frame[0], view.search) : null;
		const matches = found && found.matches;
		const whole = recording.weights[view.side].total[0];
		const share = matches && formatShare(recording.sumMatches(view.side, matches), whole);
		const output = pick("#matches", HTMLElement);

		this.graph.matches = this.functions.matches = matches;
		output.textContent = share ? `${share} match` : found ? "This pattern is too complex" : "";
		output.classList.toggle("pattern", Boolean(share && found && found.asPattern));
	}

	updateControls() {
		const { view } = this;

		pick("#cgroup", HTMLSelectElement).value = view.cgroup;
		pick("#search", HTMLInputElement).value = view.search;
		pick("#invert", HTMLElement).setAttribute("aria-pressed", String(view.inverted));
		pick("#reset", HTMLButtonElement).disabled =
			!(view.search || view.inverted || view.cgroup !== "/" || this.graph.zoom.length || this.hasRange());
	}
}

/** The samples are not kept as text too. */
function takeData() {
	const holder = pick("#data", HTMLScriptElement);

	holder.remove();
	return /** @type {PageData} */ (JSON.parse(holder.text));
}

void new Page(takeData());
