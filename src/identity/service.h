/*
 * The service that a cgroup belongs to: the unit among which the recorder's bounds are shared, so
 * that making child cgroups gains a tenant nothing. A service is known by the key of its top
 * cgroup, and 0 is the service of whatever is unknown.
 *
 * That top is the outermost container, systemd unit, user's slice or delegated cgroup on the path.
 * In a plain tree, which only root can add to, it is the cgroup two levels down, or one level below
 * the scope if that is deeper. What the scope names is never the top of those below it, since one
 * who records only that wants its parts kept apart.
 */
#pragma once

#include "identity/cgroups.h"
#include "identity/task.h"

/* These remember the answer, so they are cheap enough for each record. */
uint64_t service_of_cgroup(struct hc_cgroups *cgroups, uint64_t key);

/* By where the task was last seen. `task` may be NULL. */
uint64_t service_of_task(struct hc_cgroups *cgroups, const struct hc_task *task);
