/* Numbers as text, and text as elements. No name is ever parsed as markup. */
"use strict";

const SECOND = 1e9;

/** @param {number} count */
function formatCount(count) {
	return Math.round(count).toLocaleString("en-US");
}

/** @param {number} count @param {string} thing */
function formatThings(count, thing) {
	return `${formatCount(count)} ${thing}${count === 1 ? "" : "s"}`;
}

/**
 * Three digits or so.
 * @param {number} value
 */
function formatReal(value) {
	return Math.abs(value) >= 100 ? formatCount(value) : String(Number(value.toPrecision(3)));
}

/** @param {number} part @param {number} whole */
function formatShare(part, whole) {
	const percent = whole ? (100 * part) / whole : 0;

	return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/**
 * As the tables have it.
 * @param {number} ns
 */
function formatDuration(ns) {
	/** @type {[number, string][]} */
	const units = [[86400e9, "d"], [3600e9, "h"], [60e9, "m"], [SECOND, "s"], [1e6, "ms"],
		[1e3, "µs"], [1, "ns"]];
	const index = units.findIndex(([scale]) => ns >= scale);

	if (index < 0)
		return "0 s";
	const [scale, name] = units[index];

	if (scale <= SECOND)
		return `${formatReal(ns / scale)} ${name}`;
	const rest = Math.floor((ns % scale) / units[index + 1][0]);

	return `${Math.floor(ns / scale)}${name}${rest ? rest + units[index + 1][1] : ""}`;
}

/** @param {number} before @param {number} after */
function formatChange(before, after) {
	if (before === 0 || after === 0)
		return after ? "new" : before ? "gone" : "+0%";
	if (after >= 10 * before)
		return `×${Math.round(after / before)}`;
	return `${after < before ? "−" : "+"}${Math.abs(Math.round(100 * (after / before - 1)))}%`;
}

/** @param {EventData} event @param {number} amount */
function formatAmount(event, amount) {
	return event.timed ? formatDuration(amount) : formatThings(amount, "event");
}

/** @param {EventData} event */
function rateUnit(event) {
	return event.blocked ? "threads" : event.timed ? "CPUs" : "events/s";
}

/**
 * An amount over a time, in rateUnit().
 * @param {EventData} event @param {number} amount @param {number} ns
 */
function rateOf(event, amount, ns) {
	return ns > 0 ? (amount / ns) * (event.timed ? 1 : SECOND) : 0;
}

/**
 * Without its unit.
 * @param {number} rate
 */
function formatRate(rate) {
	if (rate >= 1e4)
		return rate.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });
	if (rate > 0 && rate < 0.0005)
		return "<0.001";
	return rate.toFixed(rate === 0 || rate >= 100 ? 0 : rate >= 10 ? 1 : rate >= 0.1 ? 2 : 3);
}

/**
 * The host's clock as it was set at `time`.
 * @param {SideData} side @param {number} time
 */
function clockAt(side, time) {
	return side.clocks.filter(({ since }) => since <= time).pop() || side.clocks[0];
}

/**
 * A time of day, as exact as steps of `grain` ns need.
 * @param {SideData} side @param {number} time @param {number} grain
 */
function formatClock(side, time, grain) {
	const text = new Date(clockAt(side, time).originMs + Math.round(time / 1e6)).toISOString().replace("T", " ");
	const end = grain >= 60 * SECOND ? 16 : grain >= SECOND ? 19 : grain >= 1e8 ? 21 : 23;

	return text.slice(side.until - side.since > 86400 * SECOND ? 5 : 11, end);
}

/**
 * Keeps the end, which tells paths apart.
 * @param {string} path @param {number} most
 */
function shortenPath(path, most) {
	const characters = Array.from(path);

	if (characters.length <= most)
		return path;
	const last = Array.from(path.slice(path.lastIndexOf("/")));

	return last.length < most ? "…" + characters.slice(1 - most).join("")
		: `…${last.slice(0, most - 2).join("")}…`;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {(string | Node)[]} content
 */
function element(tag, className, ...content) {
	const made = document.createElement(tag);

	if (className)
		made.className = className;
	made.append(...content);
	return made;
}

/** @param {string} label @param {boolean} pressed @param {() => void} act */
function toggle(label, pressed, act) {
	const made = element("button", "", label);

	made.setAttribute("aria-pressed", String(pressed));
	made.addEventListener("click", act);
	return made;
}

/** @template {Element} Kind @param {string} selector @param {new () => Kind} kind @returns {Kind} */
function pick(selector, kind) {
	const found = document.querySelector(selector);

	if (!(found instanceof kind))
		throw new Error(`the page lacks ${selector}`);
	return found;
}

/**
 * A line of a tip.
 * @param {string | Node} label @param {string | Node} value
 */
function pair(label, value) {
	return element("div", "pair", element("span", "faint", label), element("span", "", value));
}

/**
 * Beside the pointer, and inside the window.
 * @param {MouseEvent} pointer @param {Node[]} lines
 */
function showTip(pointer, lines) {
	const tip = pick("#tip", HTMLElement);

	tip.replaceChildren(...lines);
	tip.hidden = false;
	const x = Math.min(pointer.clientX + 14, innerWidth - tip.offsetWidth - 8);
	const below = pointer.clientY + 18;
	const y = below + tip.offsetHeight > innerHeight ? pointer.clientY - tip.offsetHeight - 10 : below;

	tip.style.transform = `translate(${Math.max(x, 0)}px, ${Math.max(y, 0)}px)`;
}

function hideTip() {
	pick("#tip", HTMLElement).hidden = true;
}
