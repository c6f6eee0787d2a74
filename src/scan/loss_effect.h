/*
 * Whether a loss could change an answer. Text shows only those that could; JSON and `status` have
 * them all.
 */
#pragma once

#include "scan/scan.h"

/* What an answer may rest on, and so what a loss may cost. */
enum answer_use {
	USES_SAMPLES = 1,
	USES_THREAD_NAMES = 2, /* of samples */
	USES_FUNCTIONS = 4,
	USES_CALLERS = 8,
	USES_TASKS = 16, /* the list of them */
	USES_WAITS = 32,
	USES_CGROUP_FILES = 64,
	USES_COUNTERS = 128,
	USES_ALL = 255,
	USES_READINGS = USES_CGROUP_FILES | USES_COUNTERS,
	USES_WHOLE_SAMPLES = USES_SAMPLES | USES_THREAD_NAMES | USES_FUNCTIONS | USES_CALLERS,
};

/* Less than this share of an answer does not change it. */
#define NOTABLE_SHARE 0.01

/* What a read is for, as far as its focus and flags tell. `keys` may be NULL. */
unsigned loss_uses_of(const struct keys *keys, bool leaves, unsigned flags);

/* Adds the selected samples to `coverage->basis`. False when memory runs out. */
bool loss_weigh_samples(struct coverage *coverage, const struct selected *selected);

/* Whether a kind costs any of `uses`. One that this release does not know may cost anything. */
bool loss_costs(const char *kind, unsigned uses);

/* Whether the coverage's losses of this kind, taken together, could change its answer. */
bool loss_matters(const struct coverage *coverage, const char *kind);
