/* The words around the pictures: what was recorded, the legends, and the list of cgroups. */
"use strict";

const SIDE_NAMES = ["After", "Before"];

/**
 * A wait is cut into one sample for each step that it spans, so their number says nothing.
 * @param {EventData} event @param {number} count
 */
function describeSamples(event, count) {
	return event.blocked ? [] : [formatThings(count, "sample")];
}

/** @param {SideData} side */
function describeHosts({ hosts }) {
	return hosts.length > 3 ? formatThings(hosts.length, "host") : hosts.join(", ") || "unknown host";
}

/**
 * `truncated` is of the event in view, and empty if none of its stacks are.
 * @param {SideData} side @param {string} truncated
 */
function describeLosses(side, truncated) {
	/** @type {Map<string, number>} */
	const counts = new Map();

	/* How many files hold the sums means nothing to a reader, so they go by their time. */
	for (const loss of side.losses.filter(({ matters }) => matters))
		counts.set(loss.kind,
			(counts.get(loss.kind) || 0) + (loss.kind === "only-sums" ? overlap(loss, side) + 1 : loss.count));
	counts.delete("truncated-stacks");
	const losses = Array.from(counts, ([kind, count]) =>
		`${kind}: ${kind === "only-sums" ? formatDuration(count) : formatCount(count)}`);

	if (truncated)
		losses.push(`truncated-stacks: ${truncated}`);
	return losses.length ? losses.map((loss) => element("span", "loss", loss))
		: [element("span", "faint", side.losses.length ? "nothing lost that could change this" : "nothing lost")];
}

/** @param {Recording} recording @param {View} view */
function showFacts(recording, view) {
	const event = eventOf(recording, view);
	const filters = [recording.cgroupFilter, recording.otherFilter].filter(Boolean);
	const lines = recording.sides.map((side, index) => {
		const samples = recording.slicesIn(index, { ...view, cgroup: "/" })
			.reduce((sum, slice) => sum + slice.samples, 0);
		const truncated = event.truncated[index];
		/* The newest samples take a moment to reach the store, which is not worth a remark. */
		const partly = side.recorded < side.until - side.since - 1e6 ||
			side.length - side.recorded > Math.min(2 * SECOND, side.length / 2);

		return element("div", "",
			...(recording.sides.length > 1 ? [element("span", "side", SIDE_NAMES[index])] : []),
			element("b", "", describeHosts(side)),
			element("span", "", side.range, element("span", "faint", ` (${formatDuration(side.length)}` +
				`${partly ? `, ${formatDuration(side.recorded)} of it recorded` : ""})`)),
			...(filters.length ? [element("span", "", `only ${filters.join(", ")}`)] : []),
			...(recording.whyEmpty && index === 0 ? [element("span", "loss", recording.whyEmpty)] : []),
			...describeSamples(event, samples).map((text) => element("span", "", text)),
			...describeLosses(side, truncated ? formatShare(truncated, 1) : ""));
	});

	pick("#facts", HTMLElement).replaceChildren(...lines.reverse());
	document.title = `${describeHosts(recording.sides[0])}, ${recording.sides[0].range} · hindcast`;
}

/**
 * Every cgroup with samples, and each ancestor that holds more than one.
 * @param {Recording} recording
 */
function listCgroups({ cgroups, cgroupFilter }) {
	const containers = new Map(cgroups.map(({ path, container }) => [path, container]));
	/** @type {Map<string, Set<string>>} */
	const branches = new Map();

	for (const path of containers.keys())
		for (let child = path, end; (end = child.lastIndexOf("/")) > 0; child = child.slice(0, end))
			branches.set(child.slice(0, end), (branches.get(child.slice(0, end)) || new Set()).add(child));
	const paths = new Set([...containers.keys(),
		...Array.from(branches).filter(([, children]) => children.size > 1).map(([path]) => path)]);

	paths.delete("/");
	const select = pick("#cgroup", HTMLSelectElement);
	const whole = cgroupFilter ? `All of ${cgroupFilter}` : cgroups.length === 1 ? `All of cgroup ${cgroups[0].path}`
		: "All cgroups";

	select.add(new Option(shortenPath(whole, 110), "/"));
	for (const path of Array.from(paths).sort()) {
		const container = containers.get(path);

		select.add(new Option(shortenPath(path, 90) + (container ? ` (${container})` : ""), path));
	}
}

/** @param {Band[]} bands @param {View} view @param {(path: string) => void} choose */
function showLegend(bands, view, choose) {
	const { first, end } = view.ranges[view.side];
	const amounts = bands.map((band) => band.amounts[view.side].subarray(first, end).reduce((a, b) => a + b, 0));
	const whole = amounts.reduce((a, b) => a + b, 0);

	pick("#legend", HTMLElement).replaceChildren(...bands.map(({ path, label, colour }, index) => {
		const button = toggle(label, path === view.cgroup && path !== "/",
			() => choose(path && path !== view.cgroup ? path : "/"));

		button.prepend(swatch(colour));
		button.append(element("span", "faint", formatShare(amounts[index], whole)));
		button.title = path || "";
		button.disabled = path === null;
		return button;
	}));
}

/**
 * What the colours of the graph mean.
 * @param {Recording} recording @param {View} view
 */
function showKey(recording, view) {
	const { blocked } = eventOf(recording, view);
	const kinds = ["user", "kernel", "JIT", "thread", ...(blocked ? ["ready to run"] : [])]
		.map((name, kind) => ({ name, binary: null, kind }))
		.filter(({ kind }) => recording.frames.some((frame) => frame.kind === kind));
	const entries = recording.sides.length > 1
		? [[changeColour(0, 1), "grew"], [changeColour(1, 1), "same"], [changeColour(1, 0), "shrank"]]
		: kinds.map((frame) => [frameColour(frame, blocked), frame.name]);

	pick("#key", HTMLElement).replaceChildren(
		...entries.map(([colour, label]) => element("span", "", swatch(colour), label)));
}

/** @param {Graph} graph */
function showSummary(graph) {
	const { recording, view, root, focus } = graph;
	const event = eventOf(recording, view);
	const rates = recording.sides.map((_, side) => graph.rate(focus, side));
	const rate = `${formatRate(rates[0])} ${rateUnit(event)}`;
	const parts = [formatAmount(event, focus.amounts[view.side]),
		...describeSamples(event, focus.samples[view.side]),
		rates.length > 1 ? `from ${formatRate(rates[1])} to ${rate} (${formatChange(rates[1], rates[0])})`
			: `${rate} on average`];

	if (focus !== root)
		parts.unshift(formatShare(focus.amounts[view.side], root.amounts[view.side]));
	pick("#summary", HTMLElement).replaceChildren(
		element("b", "", focus === root ? event.name : shortenName(recording.frames[focus.frame].name)),
		element("span", "faint", parts.map((part) => ` · ${part}`).join("")));
}

/** @param {string} name */
function shortenName(name) {
	const characters = Array.from(name);

	return characters.length > 48 ? `${characters.slice(0, 47).join("")}…` : name;
}
