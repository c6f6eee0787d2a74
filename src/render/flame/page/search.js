/* Which frames the text in the search box means. */
"use strict";

/** Like "[kernel]". As a regular expression it would be any one of its letters, which is never meant. */
const BRACKETED = /^\[[^\]]*\]$/;

/**
 * By frame, 1 if its name holds the text or its binary is called that. If there is no such frame,
 * the text is tried as a regular expression. `matches` is null if that is too much work.
 * @param {Frame[]} frames @param {number} root @param {string} text
 * @returns {{matches: Uint8Array | null, asPattern: boolean}}
 */
function searchFrames(frames, root, text) {
	/** @param {(frame: Frame) => boolean} fits */
	const find = (fits) => Uint8Array.from(frames, (frame, index) => Number(index !== root && fits(frame)));
	const lower = text.toLowerCase();
	const matches = find(({ name, binary }) =>
		name.toLowerCase().includes(lower) || (binary || "").toLowerCase() === lower);

	if (matches.includes(1) || BRACKETED.test(text.trim()) || !/[\\^$.*+?([{|]/.test(text))
		return { matches, asPattern: false };
	try {
		const pattern = new Pattern(text);

		return { matches: find(({ name }) => pattern.test(name)), asPattern: true };
	} catch (error) {
		/* Half a regular expression is usual while one is being typed. */
		return { matches: error instanceof SyntaxError ? matches : null, asPattern: false };
	}
}
