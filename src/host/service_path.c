#include "host/service_path.h"

#include <string.h>

#include "base/macros.h"
#include "host/containers.h"

enum {
	PLAIN_SERVICE_DEPTH = 2
};

/* How many of the path's first components the scope spells out. */
static unsigned depth_in_scope(const char *scope, const char *path)
{
	for (unsigned depth = 0;; depth++) {
		scope += strspn(scope, "/");
		path += strspn(path, "/");

		size_t length = strcspn(scope, "/");

		if (!length)
			return depth;
		if (length != strcspn(path, "/") || strncmp(scope, path, length) != 0)
			return strcspn(scope, "*?[") < length ? depth : 0;
		scope += length;
		path += length;
	}
}

bool service_path_cut(const struct cgroup_hierarchy *hierarchy, const char *scope, char *path)
{
	unsigned skipped = depth_in_scope(scope, path);
	char *plain_end = NULL;
	char *end = path;

	for (unsigned depth = 1; *end; depth++) {
		char separator = *(end = strchrnul(end + 1, '/'));

		*end = '\0';
		if (depth > skipped &&
		    (cgroup_path_ends_in_service(path) ||
		     (separator && hierarchy && cgroup_is_delegated(hierarchy, path))))
			return true;
		*end = separator;
		if (depth == MAX(skipped + 1, PLAIN_SERVICE_DEPTH))
			plain_end = end;
	}
	if (plain_end)
		*plain_end = '\0';
	return false;
}
