/* The mounted cgroup hierarchies. A cgroup's path counts from its hierarchy's root, "/". */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

/* The id of every hierarchy's root. */
enum {
	CGROUP_ROOT_ID = 1
};

struct cgroup_hierarchy {
	int version; /* 1 or 2; 0 if it is not mounted */
	char mount[PATH_MAX];
	char top[PATH_MAX];    /* the cgroup at the mount point: "/", except in some containers */
	bool is_namespaced;    /* paths count from a cgroup namespace's root, and not the host's */
	bool has_local_events; /* memory.events leaves out the cgroups below */
};

struct cgroup_layout {
	struct cgroup_hierarchy sampled; /* holds perf_event: samples carry its ids */
	struct cgroup_hierarchy unified; /* version 2; often the same */
};

/* `proc` is PROCFS_ROOT outside tests. */
int cgroup_layout_read(const char *proc, struct cgroup_layout *layout, struct hc_error *error);

/* The version 1 hierarchy that holds a controller. Its `version` is 0 if there is none. */
int cgroup_controller_find(const char *proc, const char *controller,
			   struct cgroup_hierarchy *hierarchy, struct hc_error *error);

/* Whether perf_event is on version 1 while version 2 is in use too, so that their ids collide. */
static inline bool cgroup_layout_is_split(const struct cgroup_layout *layout)
{
	return layout->sampled.version == 1 && layout->unified.version == 2;
}

/* A descriptor of the cgroup's directory, or -1. */
int cgroup_open(const struct cgroup_hierarchy *hierarchy, const char *path, struct hc_error *error);

/* The cgroup's id, or 0 if there is no such cgroup. */
uint64_t cgroup_id_of(const struct cgroup_hierarchy *hierarchy, const char *path);

/* Whether a user other than root may make cgroups in it. */
bool cgroup_is_delegated(const struct cgroup_hierarchy *hierarchy, const char *path);

/* `threads` has the ids of its own threads, one a line. Returns 0, or -1 with `error` set. */
typedef int cgroup_visitor(uint64_t id, const char *path, const char *threads, void *context,
			   struct hc_error *error);

/* Visits every cgroup that the mount shows, parents first. */
int cgroup_walk(const struct cgroup_hierarchy *hierarchy, cgroup_visitor *visit, void *context,
		struct hc_error *error);
