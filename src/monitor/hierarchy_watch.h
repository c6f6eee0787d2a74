/*
 * Keeps a hierarchy in step with the host, by inotify: one descriptor for any number of cgroups,
 * and no work while none comes or goes.
 */
#pragma once

#include "monitor/hierarchy.h"

struct cgroup_quota;

/* Its user fills in the first four fields, and sets `descriptor` to -1. */
struct hierarchy_watch {
	struct hierarchy *hierarchy;
	void (*added)(struct cgroup_node *cgroup, void *context); /* parents first */
	/* Its first task came or its last one left, so it may be about to be removed. */
	void (*emptied)(struct cgroup_node *cgroup, void *context);
	void *context;

	struct cgroup_quota *quota; /* if set, those beyond their service's share are left out */
	int descriptor;             /* readable when there is something to follow */
	struct map by_watch;
	bool started;
	bool is_stale; /* it may have missed something, which hierarchy_watch_rescan() will find */
	size_t left_out; /* cgroups beyond the limit, at the last look */
};

/* Adds every cgroup that `hierarchy->mount` shows. */
int hierarchy_watch_start(struct hierarchy_watch *watch, struct hc_error *error);

/* Takes in what has happened. Never waits for more. */
void hierarchy_watch_follow(struct hierarchy_watch *watch);

/* Looks at the whole hierarchy again. */
void hierarchy_watch_rescan(struct hierarchy_watch *watch);

void hierarchy_watch_stop(struct hierarchy_watch *watch);
