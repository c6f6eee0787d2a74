/* The part of a breakdown that comes from cgroup files.  */
#pragma once

#include "analysis/readings/tally_scan.h"
#include "analysis/waits/time_split.h"

/* A zeroed one is empty. */
struct cgroup_figures {
	struct tally tally;
	struct tally limits;           /* of every cgroup */
	struct scan_entry *entries[2]; /* of those two */
	/* The selection picks among threads, so only the cgroups that they ran in count. */
	bool of_threads;
	struct string_pool with_threads;
	struct string_pool thrashing;
};

void cgroup_figures_scan(struct scan *scan, struct cgroup_figures *figures,
			 const struct selection *selection);

/*
 * Finds the cgroups that are thrashing: once its tallies have finished, with `so_far_ns` 0, or else
 * by that much of the range, which has been read. False when memory runs out.
 */
bool cgroup_figures_find_thrashing(struct cgroup_figures *figures, int64_t so_far_ns);

void cgroup_figures_free(struct cgroup_figures *figures);

/* Says that a selected thread was in the cgroup. False when memory runs out. */
bool cgroup_figures_note_thread(struct cgroup_figures *figures, const char *path);

bool cgroup_figures_is_thrashing(struct cgroup_figures *figures, const char *path);

/* What the files alone say of the time. `watched_ns` is 0 if that is nothing. */
void cgroup_figures_split(const struct cgroup_figures *figures, struct time_split *time);

/* The paths are NULL if there is none, and else borrowed from the figures. */
struct memory_shortage {
	struct memory_events events;
	const char *cgroup;
	const char *limit_cgroup;
	int64_t kills; /* in `cgroup` */
};

struct memory_shortage cgroup_figures_memory(struct cgroup_figures *figures);
