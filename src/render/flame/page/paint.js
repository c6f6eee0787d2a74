/* Colours, and canvases that are sharp on any screen. */
"use strict";

const BAND_COLOURS = ["#4c84e8", "#f08a3c", "#35ad8a", "#a576e0", "#e5bd3a", "#e5638c", "#45b8d8",
	"#8fb648"];
const OTHERS_COLOUR = "#98a1ae";
const MATCH_COLOUR = "#f07ae0";

/** The namespaces of C++ and Rust, or the package of Go; not what comes before a suffix of gcc's. */
const QUALIFIER = /^(?:\w+::)+(?=~?\w)|^(?:[\w.-]+\/)*\w+\.(?:\(\*\w+\)\.)?(?!isra|cold|part|constprop)(?=[a-zA-Z_])/;

/** As of the last beginPainting(). Asking the window is too slow to do for every box. */
let pixelRatio = devicePixelRatio;

function isDark() {
	return document.documentElement.classList.contains("dark");
}

/**
 * A custom property of page.css.
 * @param {string} name
 */
function themed(name) {
	return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * From 0 up to 1, and the same for a name on every page.
 * @param {string} text
 */
function scatter(text) {
	let hash = 0x811c9dc5;

	for (let i = 0; i < text.length; i++)
		hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
	return (Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) >>> 0) / 2 ** 32;
}

/** @param {number} hue @param {number} saturation @param {number} lightness */
function hsl(hue, saturation, lightness) {
	return `hsl(${hue.toFixed()}, ${saturation.toFixed()}%, ${lightness.toFixed()}%)`;
}

/**
 * The kind sets the family, and the binary and the name the hue within it.
 * @param {Frame} frame @param {boolean} blocked
 */
function frameColour({ name, binary, kind }, blocked) {
	const shade = scatter(name) - 0.5;
	const tint = (binary ? scatter(binary) - 0.5 : 0) * 0.5 + shade;
	const lightness = (isDark() ? 61 : 73) + 3 * shade;
	const saturation = isDark() ? 0.8 : 1;

	if (kind === Kind.LABEL)
		return hsl(218, 14, isDark() ? 66 : 85);
	if (kind === Kind.RUNNABLE)
		return hsl(10 + 24 * shade, 88 * saturation, lightness - 2);
	if (kind === Kind.KERNEL)
		return hsl(258 + 10 * shade, 68 * saturation, lightness + 9);
	if (kind === Kind.GENERATED)
		return hsl(125 + 30 * shade, 48 * saturation, lightness - 2);
	return blocked ? hsl(200 + 24 * tint, 76 * saturation, lightness)
		: hsl(32 + 28 * tint, 92 * saturation, lightness - 2);
}

/**
 * Grey for no change, and the deepest for new or gone. A few samples may be chance, and stay pale.
 * @param {number} before @param {number} after @param {number} samples
 */
function changeColour(before, after, samples = Infinity) {
	const strength = (1 - Math.min(before, after) / Math.max(before, after) || 0) * Math.min(samples / 10, 1);
	const [grey, red, blue] = isDark() ? [[56, 62, 74], [200, 56, 46], [38, 104, 214]]
		: [[230, 232, 236], [250, 112, 96], [96, 160, 250]];
	const full = after > before ? red : blue;

	return `rgb(${grey.map((from, i) => Math.round(from + (full[i] - from) * strength)).join()})`;
}

/** @param {string} colour */
function swatch(colour) {
	const made = element("span", "swatch");

	made.style.background = colour;
	return made;
}

/**
 * Clears a canvas, for drawing in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
function beginPainting(canvas) {
	const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	const [width, height] = [canvas.clientWidth, canvas.clientHeight]
		.map((size) => Math.round(size * devicePixelRatio));

	pixelRatio = devicePixelRatio;
	if (canvas.width !== width || canvas.height !== height)
		Object.assign(canvas, { width, height });
	context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
	context.clearRect(0, 0, width / devicePixelRatio, height / devicePixelRatio);
	Object.assign(context, { textBaseline: "middle", textAlign: "left", globalAlpha: 1, lineWidth: 1 });
	return context;
}

/**
 * To the nearest edge of a pixel.
 * @param {number} position
 */
function snap(position) {
	return Math.round(position * pixelRatio) / pixelRatio;
}

/**
 * As much of a text as fits.
 * @param {CanvasRenderingContext2D} context @param {string} text @param {number} width
 */
function fitText(context, text, width) {
	/* No character worth showing is under 2 px wide, which bounds the work for a huge name. */
	const characters = Array.from(text.slice(0, width)).slice(0, width / 2);
	let shown = text.length <= width ? text : characters.join("") + "…";

	for (let count = characters.length; count > 1;) {
		const excess = context.measureText(shown).width / width;

		if (excess <= 1)
			return shown;
		count = Math.min(count - 1, Math.floor(count / excess));
		shown = characters.slice(0, count).join("") + "…";
	}
	return characters.length === 1 ? text : "";
}

/**
 * A function's name loses its qualifier before its end, since neighbours tend to share that.
 * @param {CanvasRenderingContext2D} context @param {Frame} frame @param {number} width
 */
function fitName(context, { name, kind }, width) {
	const whole = fitText(context, name, width);

	return whole === name || kind !== Kind.USER || name.includes("+0x") ? whole
		: fitText(context, name.replace(QUALIFIER, ""), width);
}
