/* The part of a breakdown that comes from cgroup files. For breakdown.c. */
#pragma once

#include "analysis/readings/tally.h"
#include "analysis/waits/time_split.h"

/* A zeroed one is empty. */
struct cgroup_figures {
	struct tally tally;
	struct tally limits; /* of every cgroup, if a selected one may be short of memory */
	/* The selection picks among threads, so only the cgroups that they ran in count. */
	bool of_threads;
	struct string_pool with_threads;
	struct string_pool thrashing;
};

#define AUTO_CGROUP_FIGURES CLEANUP(cgroup_figures_free)

/* Free the figures even after a failure. */
int cgroup_figures_read(struct cgroup_figures *figures, struct source *source,
			const struct selection *selection, struct hc_error *error);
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
