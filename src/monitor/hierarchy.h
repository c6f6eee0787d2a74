/* The cgroups of one hierarchy, as a tree in memory. hierarchy_watch.h keeps it in step with the
 * host. */
#pragma once

#include "base/map.h"
#include "host/cgroupfs.h"

enum {
	HIERARCHY_MOST_CGROUPS = 65536 /* that are followed */
};

struct cgroup_node {
	uint64_t id;
	struct cgroup_node *parent; /* NULL at the root */
	struct cgroup_node *first_child;
	struct cgroup_node *next_sibling;
	uint64_t top; /* the id of its service's top cgroup; 0 for a top, or if nothing is shared */
	uint64_t top_of_all_below; /* once it is known that they have one; else 0 */
	unsigned depth;            /* the number of components in its path */
	int watch;                 /* the watch's; 0 for none */
	bool removed;              /* it stays until its last reading has been taken */
	char path[];
};

/* A zeroed one is empty. It owns its nodes. */
struct hierarchy {
	struct cgroup_hierarchy mount;
	struct cgroup_node *root;
	struct map by_id;
	size_t removed_count;
};

/* The first node, the root, has no parent. NULL when memory runs out. */
struct cgroup_node *hierarchy_add(struct hierarchy *hierarchy, struct cgroup_node *parent,
				  uint64_t id, const char *path);

/* Marks a cgroup other than the root, and all below it, as removed. */
void hierarchy_remove(struct hierarchy *hierarchy, struct cgroup_node *top);

/* Frees the removed ones. */
void hierarchy_prune(struct hierarchy *hierarchy);

void hierarchy_free(struct hierarchy *hierarchy);

static inline struct cgroup_node *hierarchy_find(const struct hierarchy *hierarchy, uint64_t id)
{
	return map_get(&hierarchy->by_id, id);
}

/* A descriptor of its directory, or -1. errno is ENOENT if it has gone or has been replaced. */
int hierarchy_open(const struct hierarchy *hierarchy, const struct cgroup_node *cgroup);

/* The cgroup that has this path now, or failing that its nearest ancestor. */
struct cgroup_node *hierarchy_locate(const struct hierarchy *hierarchy, const char *path);

/* The same for the cgroup that a process is in; NULL if there is no such process. */
struct cgroup_node *hierarchy_locate_process(const struct hierarchy *hierarchy, pid_t pid);

/* What follows `cgroup` in a walk from `top`, parents first; NULL at the end. */
struct cgroup_node *cgroup_node_next(const struct cgroup_node *top,
				     const struct cgroup_node *cgroup, bool descend);

/* Declares `cgroup`: `top`, then each one below it. */
#define cgroup_node_for_each(cgroup, top)                \
	for (struct cgroup_node *cgroup = (top); cgroup; \
	     (cgroup) = cgroup_node_next(top, cgroup, true))
