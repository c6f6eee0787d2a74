/*
 * The service, as host/service_path.h defines it, that a cgroup or task belongs to. A service is
 * known by the key of its top cgroup, and 0 is the service of whatever is unknown.
 */
#pragma once

#include "budget/shares.h"
#include "identity/cgroups.h"
#include "identity/tasks.h"

/* Whether the cgroup with this key is in the table's `scope`. */
bool scope_covers(const struct hc_cgroups *cgroups, uint64_t key);

/* These remember the answer, so they are cheap enough for each record. */
uint64_t service_of_cgroup(struct hc_cgroups *cgroups, uint64_t key);

/* By where the task was last seen. `task` may be NULL. */
uint64_t service_of_task(struct hc_cgroups *cgroups, const struct hc_task *task);

/* False for one that is unknown. */
bool service_is_outside_scope(const struct hc_cgroups *cgroups, uint64_t service);

/*
 * Keeps ended tasks and removed cgroups below the tables' own limits, which spare nobody, by
 * evicting from the services that hold most. Adds each to `evicted`. Call it before a collection.
 */
void service_evict_excess(struct hc_tasks *tasks, struct hc_cgroups *cgroups,
			  struct shares *evicted);
