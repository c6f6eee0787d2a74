/* Fits the two questions of `diff` to the builds that ran in them. */
#pragma once

#include "analysis/diff/build_changes.h"
#include "cli/question.h"

/* How the baseline was placed. */
enum baseline_place {
	BASELINE_GIVEN,    /* by options, or as a file of its own */
	BASELINE_ADJACENT, /* just before the range, so it moves with that */
};

/*
 * Both are open. With --at, it narrows their ranges to either side of a new build. If functions are
 * compared, it merges those that cannot be matched, and the sources then borrow `changes`.
 */
int diff_fit_builds(struct question *subject, struct question *baseline, enum baseline_place place,
		    bool by_function, struct build_changes *changes, struct hc_error *error);
