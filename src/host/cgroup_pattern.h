/* Choosing cgroups by path or glob, as `--cgroup` and the config's `cgroup =` keys do. */
#pragma once

#include <stdbool.h>

/*
 * Whether `path` or one of its ancestors matches `pattern`: literally, or else as a glob in which
 * `*` stays within one component and a backslash is an ordinary character. The pattern's leading
 * and trailing slashes make no difference.
 */
bool cgroup_pattern_matches(const char *pattern, const char *path);

/* The number of components in a path or pattern: 0 for "/". */
unsigned cgroup_path_depth(const char *path);
