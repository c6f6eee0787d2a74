/* Choosing cgroups by path or glob, as `--cgroup` and the config's `cgroup =` keys do. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

#include "host/cgroupfs.h"

/*
 * Whether `path` or one of its ancestors matches `pattern`: literally, or else as a glob in which
 * `*` stays within one component and a backslash is an ordinary character. The pattern's leading
 * and trailing slashes make no difference.
 */
bool cgroup_pattern_matches(const char *pattern, const char *path);

/* The same, or else whether a cgroup below `path` could match. */
bool cgroup_pattern_reaches(const char *pattern, const char *path);

/*
 * The pattern within a cgroup's directory, "/sys/fs/cgroup/[HIERARCHY/]PATH", or within a line of
 * /proc/PID/cgroup, "0::/PATH". Any other text is a pattern already. It points into `text`.
 */
const char *cgroup_pattern_from_pasted(const char *text);

/* The number of components in a path or pattern: 0 for "/". */
unsigned cgroup_path_depth(const char *path);

typedef void cgroup_finder(uint64_t id, const char *path, void *context);

/* Finds the cgroups that match, but not their descendants. It lists only what a glob asks for. */
void cgroup_pattern_expand(const struct cgroup_hierarchy *hierarchy, const char *pattern,
			   cgroup_finder *found, void *context);

/* Refuses a pattern that no cgroup's path could match. */
int cgroup_pattern_check(const char *pattern, struct hc_error *error);
