/*
 * Regular expressions that cannot run away. The browser's own backtrack, and cannot be stopped, so
 * they only check the syntax and test single characters. A pattern becomes an automaton, whose sets
 * of places are remembered as they are met; a name then costs one lookup a character.
 */
"use strict";

/** Of building and of finding new sets, together. It takes about a tenth of a second. */
const MOST_PATTERN_WORK = 2e6;

/** Finding a set costs about this much beyond its places. */
const WORK_A_SET = 20;

/** Each is tried where the last ended. None can match in two ways. */
const PatternToken = {
	GROUP: /\((?:\?:|\?<\w+>|(?!\?))/y,
	EDGE: /[$^]|\\[bB]/y,
	CHARACTER: /\[(?:\\[^]|[^\\\]])*\]|\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|c[a-zA-Z]|[^1-9k])|[^\\(]/y,
	REPEAT: /(?:[*+?]|\{(\d+)(,?)(\d*)\})\??/y,
};

/** What lies on one side of a position in a name. */
const Beside = { NOTHING: 0, WORD: 1, OTHER: 2 };

/**
 * A place takes a `character` to go on, or needs to be at an `edge`, or leads straight to all of `next`.
 * @typedef {{id: number, next: Place[], character?: RegExp, edge?: string}} Place
 * @typedef {(next: Place) => Place} Part makes the places of a part, which lead on to `next`
 * @typedef {{places: Place[], before: number, moves: Map<number, PlaceSet | boolean>}} PlaceSet
 */

/** It ignores case. It throws a SyntaxError, or a RangeError for what is too complex or looks around or back. */
class Pattern {
	/** @param {string} text */
	constructor(text) {
		this.work = 0;
		this.spend(WORK_A_SET * text.length);
		void new RegExp(text);
		this.text = text;
		this.position = 0;
		/** @type {Map<string, PlaceSet>} */
		this.sets = new Map();
		this.goal = this.place({ next: [] });
		this.start = this.parseChoice()(this.goal);
		this.first = this.setOf([], Beside.NOTHING);
	}

	/** @param {number} work */
	spend(work) {
		if ((this.work += work) > MOST_PATTERN_WORK)
			throw new RangeError("too complex");
	}

	/** @param {Omit<Place, "id">} place @returns {Place} */
	place(place) {
		this.spend(4);
		return { id: this.work, ...place };
	}

	/** @param {RegExp} token */
	accept(token) {
		token.lastIndex = this.position;
		const found = token.exec(this.text);

		this.position += found ? found[0].length : 0;
		return found;
	}

	/**
	 * Takes the bracket that closes it too.
	 * @returns {Part}
	 */
	parseChoice() {
		/** @type {Part[][]} */
		const choices = [[]];

		while (this.position < this.text.length && !this.accept(/\)/y))
			if (this.accept(/\|/y))
				choices.push([]);
			else
				choices[choices.length - 1].push(this.parseRepeat(this.parseAtom()));
		return (next) => this.place({
			next: choices.map((parts) => parts.reduceRight((rest, part) => part(rest), next)) });
	}

	/** @returns {Part} */
	parseAtom() {
		if (this.accept(PatternToken.GROUP))
			return this.parseChoice();
		const edge = this.accept(PatternToken.EDGE);

		if (edge)
			return (next) => this.place({ next: [next], edge: edge[0] });
		const source = this.accept(PatternToken.CHARACTER);

		if (!source)
			throw new RangeError("it looks around or back");
		const character = new RegExp(source[0], "i");

		return (next) => this.place({ next: [next], character });
	}

	/** @param {Part} part @returns {Part} */
	parseRepeat(part) {
		const found = this.accept(PatternToken.REPEAT);

		if (!found)
			return part;
		const [[sign], from, comma, to] = found;
		const least = from ? Number(from) : Number(sign === "+");
		const most = sign === "?" ? 1 : from && !comma ? least : Number(to || Infinity);

		return (next) => {
			let rest = this.place({ next: [next] });

			if (most === Infinity)
				rest.next.push(part(rest));
			else
				for (let count = least; count < most; count++)
					rest = this.place({ next: [part(rest), next] });
			for (let count = 0; count < least; count++)
				rest = part(rest);
			return rest;
		};
	}

	/** @param {Place[]} places @param {number} before */
	setOf(places, before) {
		const key = `${before} ${places.map(({ id }) => id).sort((a, b) => a - b).join()}`;
		const set = this.sets.get(key) || { places, before, moves: new Map() };

		this.spend(WORK_A_SET + places.length);
		this.sets.set(key, set);
		return set;
	}

	/**
	 * Where a character leads, or -1 for the end of the name. True or false if that settles it.
	 * @param {PlaceSet} set @param {number} code
	 */
	move({ places, before }, code) {
		const character = String.fromCharCode(code);
		const after = code < 0 ? Beside.NOTHING : /\w/.test(character) ? Beside.WORD : Beside.OTHER;
		const atWordEdge = (before === Beside.WORD) !== (after === Beside.WORD);
		/** @type {Record<string, boolean>} */
		const edges = { "^": before === Beside.NOTHING, "$": code < 0, "\\b": atWordEdge, "\\B": !atWordEdge };
		/* A match may begin anywhere. The loop also visits what it adds. */
		const reached = new Set([this.start, ...places]);
		/** @type {Set<Place>} */
		const onward = new Set();

		for (const place of reached) {
			this.spend(1 + place.next.length);
			if (place === this.goal)
				return true;
			if (place.character ? place.character.test(character) : !place.edge || edges[place.edge])
				place.next.forEach((next) => (place.character ? onward : reached).add(next));
		}
		return code >= 0 && this.setOf(Array.from(onward), after);
	}

	/** @param {string} name */
	test(name) {
		/** @type {PlaceSet | boolean} */
		let set = this.first;

		for (let i = 0; typeof set !== "boolean"; i++) {
			const code = i < name.length ? name.charCodeAt(i) : -1;
			/** @type {PlaceSet | boolean | undefined} */
			let next = set.moves.get(code);

			if (next === undefined)
				set.moves.set(code, next = this.move(set, code));
			set = next;
		}
		return set;
	}
}
