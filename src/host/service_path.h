/*
 * The service that a cgroup belongs to: the unit among which the recorder's bounds are shared, so
 * that making child cgroups gains a tenant nothing.
 *
 * Its top is the outermost container, systemd unit, user's slice or delegated cgroup on the path.
 * In a plain tree, which only root can add to, it is the cgroup two levels down, or one level below
 * the scope if that is deeper. What the scope names is never the top of those below it, since one
 * who records only that wants its parts kept apart.
 */
#pragma once

#include "host/cgroupfs.h"

/*
 * Cuts `path` down to that of its service. Returns whether all that is below that top belongs to
 * it, as is not so in a plain tree. Without `hierarchy`, no cgroup is taken to be delegated.
 */
bool service_path_cut(const struct cgroup_hierarchy *hierarchy, const char *scope, char *path);
