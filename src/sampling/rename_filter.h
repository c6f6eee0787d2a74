/*
 * One thread can rename itself millions of times a second, which fills its CPU's ring in
 * milliseconds and so costs others their records. perf has no filter for those records, so the
 * tracker takes names from a BPF program, which skips those of any cgroup beyond a rate. Where that
 * does not load, the tracker has perf's own records.
 */
#pragma once

#include "budget/shares.h"
#include "identity/tracker.h"

/* A zeroed one filters nothing. */
struct rename_filter {
	struct rename_filter_bpf *program; /* or NULL */
	const char *unavailable;           /* why there is none, until that has been warned of */
	uint64_t window_began;
	uint64_t renames; /* in that window */
	uint64_t misses;  /* that have been reported */
};

/* Returns whether the program runs. If so, the tracker needs rename_filter_connect(). */
bool rename_filter_start(struct rename_filter *filter);
void rename_filter_free(struct rename_filter *filter);

/* As a tracker's `connect_names`. */
int rename_filter_connect(const struct rename_filter *filter, const struct hc_events *events,
			  struct hc_error *error);

/* As a tracker's `screen`. */
bool rename_filter_screen(struct rename_filter *filter, struct hc_tracker *tracker,
			  const struct hc_record *record);

/* Call it every tick, before a drain. Skipped renames are added to `skipped`, by service. */
int rename_filter_update(struct rename_filter *filter, struct hc_tracker *tracker,
			 struct shares *skipped, uint64_t now, struct hc_error *error);

/* True once, at the first flood that could not be filtered. */
bool rename_filter_take_warning(struct rename_filter *filter, struct hc_error *warning);
