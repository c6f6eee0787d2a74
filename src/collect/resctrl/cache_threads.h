/*
 * Keeps each thread in the resctrl group of its lowest monitor. The kernel does so across a fork,
 * but knows nothing of cgroups, so one that migrates stays where it was until it is moved here.
 */
#pragma once

#include "collect/resctrl/cache_groups.h"
#include "monitor/tree.h"

/* A monitor's `state`. */
struct cache_state {
	uint64_t number; /* of its groups; the root has the anchors */
	bool placed;     /* its threads have been seen to, so that its values mean something */
	/* Its threads that the last placement left in another tool's group, or for another reason.
	 */
	uint64_t foreign;
	uint64_t unplaced;
	ARRAY(struct series) series;
};

/* Fill in the first two fields and zero the rest. */
struct cache_threads {
	struct cache_groups *groups;
	const struct meter *meter;

	/* By tid, as the last scan found them. The default control group's are not listed. */
	bool has_scan;
	struct map controls;
	struct map ours;
	struct map foreign;
	struct hc_error refusal; /* of a new group, since the scan; until the next none is tried */
	struct hc_error trouble; /* why the last placement left a thread out; else its code is 0 */
};

/* Makes the groups that a new monitor's threads will need, or none. Hold resctrl's lock. */
int cache_threads_prepare(struct cache_threads *threads, struct monitor *monitor,
			  struct hc_error *error);

/* Takes the lock, scans the groups, and moves the threads that are not where they belong. */
void cache_threads_place(struct cache_threads *threads);

/* Call it before a refresh of the groups, which the scan points into. */
void cache_threads_forget(struct cache_threads *threads);
