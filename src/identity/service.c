#include "identity/service.h"

#include <stdio.h>
#include <string.h>

#include "host/cgroup_pattern.h"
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

static bool is_delegated(const struct hc_cgroups *cgroups, uint64_t key, const char *path)
{
	const struct cgroup_layout *layout = cgroups->layout;

	return layout &&
	       cgroup_is_delegated(key & CGROUP_KEY_UNIFIED ? &layout->unified : &layout->sampled,
				   path);
}

/* Cuts `path` down to that of its service. */
static void cut_to_service(const struct hc_cgroups *cgroups, uint64_t key, char *path)
{
	unsigned skipped = depth_in_scope(cgroups->scope ?: "", path);
	char *plain_end = NULL;
	char *end = path;

	for (unsigned depth = 1; *end; depth++) {
		char separator = *(end = strchrnul(end + 1, '/'));

		*end = '\0';
		if (depth > skipped && (cgroup_path_ends_in_service(path) ||
					(separator && is_delegated(cgroups, key, path))))
			return;
		*end = separator;
		if (depth == MAX(skipped + 1, PLAIN_SERVICE_DEPTH))
			plain_end = end;
	}
	if (plain_end)
		*plain_end = '\0';
}

uint64_t service_of_cgroup(struct hc_cgroups *cgroups, uint64_t key)
{
	struct cgroup *cgroup = map_get(&cgroups->by_key, key);

	if (!cgroup || cgroup->service)
		return cgroup ? cgroup->service : 0;

	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s", cgroup->path);
	cut_to_service(cgroups, key, path);
	cgroup->service = strcmp(path, cgroup->path) == 0
				  ? key
				  : cgroups_find_path(cgroups, key & CGROUP_KEY_UNIFIED, path);
	/* The top may be known by the next time. */
	return cgroup->service ?: key;
}

uint64_t service_of_task(struct hc_cgroups *cgroups, const struct hc_task *task)
{
	return task ? service_of_cgroup(cgroups, task_shown_cgroup(task)) : 0;
}
