/* The last figures of cgroups, taken by BPF at the instant when each is removed. */
#pragma once

#include "collect/cgroups/cgroup_files.h"

struct removals;

struct removal {
	uint64_t id;      /* in its own hierarchy */
	const char *path; /* from the host's root */
	uint64_t time;    /* monotonic */
	/* As its files would have shown them. On version 1 they are all `from_v1`. */
	struct gauge_values values;
};

typedef void removal_reader(const struct removal *removal, void *context);

/* NULL where BPF cannot be used. */
struct removals *removals_start(removal_reader *read, void *context);
void removals_stop(struct removals *removals);

/* Hands over those since the last call. Never waits. */
void removals_collect(struct removals *removals);
