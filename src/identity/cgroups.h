/* The inside of the cgroup table. */
#pragma once

#include <hindcast/cgroups.h>

#include "base/error.h"
#include "base/map.h"
#include "host/cgroupfs.h"

/*
 * A cgroup's key is its id in the hierarchy that holds perf_event. Where the layout is split, the
 * cgroups of version 2 are kept too, and this bit sets their keys apart.
 */
#define CGROUP_KEY_UNIFIED (UINT64_C(1) << 63)

/* A slow consumer can hold back this many removed cgroups. Beyond that all of them are evicted. */
enum {
	REMOVED_CGROUP_LIMIT = 65536
};

struct cgroup {
	uint64_t key;
	uint64_t seen;    /* the last time that it was known to exist */
	uint64_t removed; /* it had gone by this time; 0 until a walk misses it */
	uint64_t service; /* 0 until service.h has worked it out */
	bool holds_scope; /* it is the top of a service that is known to reach into the scope */
	char path[];
};

struct hc_cgroups {
	struct map by_key;
	struct map by_path; /* the newest cgroup for each hash of a path */
	size_t walk_at; /* the count at which to look for removed ones, since nothing reports them
			 */
	uint64_t pathless; /* when a record came without its path, until a walk makes up for it */
	bool walks_only;   /* records have the host's paths, which are not those that walks find */
	size_t removed_count;
	uint64_t oldest_removal;
	uint64_t evictions;

	/* For service.h. Both are borrowed, and may be NULL. */
	const struct cgroup_layout *layout;
	const char *scope;

	void (*drain)(void *context); /* applies pending records; may be NULL */
	void *drain_context;
};

/* The cgroup, without a drain; or NULL. Borrowed until the table next changes. */
static inline const struct cgroup *cgroups_lookup(const struct hc_cgroups *cgroups, uint64_t key)
{
	return map_get(&cgroups->by_key, key);
}

/* The key of the newest cgroup with that path, or 0. `unified` is CGROUP_KEY_UNIFIED or 0. */
uint64_t cgroups_find_path(const struct hc_cgroups *cgroups, uint64_t unified, const char *path);

/* Notes that a cgroup had this path at `time`, unless something later is known. */
int cgroups_observe(struct hc_cgroups *cgroups, uint64_t key, const char *path, uint64_t time,
		    struct hc_error *error);

/* Marks as removed those that a walk from `began` to `ended` should have observed and did not. */
void cgroups_finish_walk(struct hc_cgroups *cgroups, uint64_t began, uint64_t ended);

static inline bool cgroups_want_walk(const struct hc_cgroups *cgroups)
{
	return cgroups->pathless || cgroups->by_key.count >= cgroups->walk_at;
}

/* Both free those that were removed before `horizon`. The second also holds to the limit. */
void cgroups_free_removed(struct hc_cgroups *cgroups, uint64_t horizon);
void cgroups_collect(struct hc_cgroups *cgroups, uint64_t horizon);
