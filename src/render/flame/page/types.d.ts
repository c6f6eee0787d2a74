/** What flame_page.c writes. Durations are in ns, and instants in ns after a side's origin. */
interface PageData {
	mainEvent: number;
	events: EventData[];
	cgroups: { path: string; container: string | null }[];
	/** The selectors that it was made with, in words: those of cgroups, and the others. */
	cgroupFilter: string | null;
	otherFilter: string | null;
	/** The selector that matched nothing, in a sentence. */
	whyEmpty: string | null;
	/** A name, a binary and an `enum flame_kind`. */
	frames: [string, string | null, number][];
	/** Two numbers a node: how far back its caller is, and its frame. Callees follow callers. */
	nodes: number[];
	/** The subject, and in a comparison the baseline. */
	sides: SideData[];
}

interface EventData {
	name: string;
	timed: boolean;
	blocked: boolean;
	basePeriod: number;
	/** By side: the share of its amount that is in truncated stacks. */
	truncated: number[];
}

interface Span {
	since: number;
	until: number;
}

/** Its own span is the part of the range that was recorded. */
interface SideData extends Span {
	hosts: string[];
	range: string;
	length: number;
	recorded: number;
	/** Time 0 on the clock of the host that drew the page, as if that were UTC, from each change of it. */
	clocks: { since: number; originMs: number }[];
	step: number;
	stepCount: number;
	/** A kind `matters` if its losses together could change the picture. */
	losses: (Span & { kind: string; count: number; matters: boolean })[];
	marks: { time: number; trigger: string; reason: string }[];
	/**
	 * An event, a cgroup and a step, then three numbers a stack: how far its node is after the
	 * last one, its samples, and what its period has beyond that many base periods.
	 */
	slices: number[][];
}

/** What the reader has chosen. main.js owns it. */
interface View {
	event: number;
	/** A path, which stands for its descendants too; "/" for all. */
	cgroup: string;
	/** For each side, the steps from `first` up to `end`. */
	ranges: Steps[];
	/** The side whose amounts give the widths. */
	side: number;
	inverted: boolean;
	search: string;
}

interface Steps {
	first: number;
	end: number;
}
