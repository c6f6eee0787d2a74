/* Reads the two sides of `diff`, fitted to the builds that ran in them. */
#pragma once

#include "analysis/diff/build_changes.h"
#include "cli/question.h"

/* How the baseline was placed. */
enum baseline_place {
	BASELINE_GIVEN,    /* by options, or as a file of its own */
	BASELINE_ADJACENT, /* just before the range, so it moves with that */
};

struct diff_sides {
	struct question *subject;
	struct question *baseline; /* without a source of its own, it has the subject's */
	enum baseline_place place;
	bool by_function;
	/* Adds the answer's analyses to the scans, which may be one, in place of any earlier
	 * answer. */
	void (*scan)(struct scan *scan, struct scan *baseline_scan, const struct diff_sides *sides);
	void *answer;
};

/*
 * With --at, it narrows the ranges to either side of a new build. If functions are compared, it
 * merges those that cannot be matched, and the sources then borrow `changes`. The answer is made in
 * the scan that finds the builds, and made again only if they call for either.
 */
int diff_read(const struct diff_sides *sides, struct build_changes *changes,
	      struct hc_error *error);
