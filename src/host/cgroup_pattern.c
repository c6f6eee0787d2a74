#include "host/cgroup_pattern.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

bool cgroup_pattern_matches(const char *pattern, const char *path)
{
	char glob[PATH_MAX];

	pattern += strspn(pattern, "/");
	path += strspn(path, "/");

	size_t length = strlen(pattern);

	while (length > 0 && pattern[length - 1] == '/')
		length--;
	if (length == 0)
		return true;
	if (strncmp(pattern, path, length) == 0 && (path[length] == '\0' || path[length] == '/'))
		return true;
	snprintf(glob, sizeof(glob), "%.*s", (int)length, pattern);
	return *path && fnmatch(glob, path, FNM_PATHNAME | FNM_NOESCAPE | FNM_LEADING_DIR) == 0;
}

unsigned cgroup_path_depth(const char *path)
{
	unsigned depth = 0;

	for (const char *next = path; *next; next++)
		depth += *next != '/' && (next == path || next[-1] == '/');
	return depth;
}
