#include "identity/service.h"

#include <stdio.h>
#include <string.h>

#include "host/service_path.h"

static const struct cgroup_hierarchy *hierarchy_of(const struct hc_cgroups *cgroups, uint64_t key)
{
	if (!cgroups->layout)
		return NULL;
	return key & CGROUP_KEY_UNIFIED ? &cgroups->layout->unified : &cgroups->layout->sampled;
}

uint64_t service_of_cgroup(struct hc_cgroups *cgroups, uint64_t key)
{
	struct cgroup *cgroup = map_get(&cgroups->by_key, key);

	if (!cgroup || cgroup->service)
		return cgroup ? cgroup->service : 0;

	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s", cgroup->path);
	service_path_cut(hierarchy_of(cgroups, key), cgroups->scope ?: "", path);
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
