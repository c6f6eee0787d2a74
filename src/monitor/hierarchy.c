#include "monitor/hierarchy.h"

#include <string.h>
#include <sys/stat.h>

#include "host/cgroup_pattern.h"
#include "host/procfs.h"

struct cgroup_node *hierarchy_add(struct hierarchy *hierarchy, struct cgroup_node *parent,
				  uint64_t id, const char *path)
{
	size_t size = strlen(path) + 1;
	struct cgroup_node *cgroup = malloc(sizeof(*cgroup) + size);

	if (!cgroup || !map_put(&hierarchy->by_id, id, cgroup)) {
		free(cgroup);
		return NULL;
	}
	*cgroup = (struct cgroup_node){ .id = id,
					.parent = parent,
					.depth = cgroup_path_depth(path) };
	memcpy(cgroup->path, path, size);
	if (parent) {
		cgroup->next_sibling = parent->first_child;
		parent->first_child = cgroup;
	} else {
		hierarchy->root = cgroup;
	}
	return cgroup;
}

struct cgroup_node *cgroup_node_next(const struct cgroup_node *top,
				     const struct cgroup_node *cgroup, bool descend)
{
	if (descend && cgroup->first_child)
		return cgroup->first_child;
	for (; cgroup != top; cgroup = cgroup->parent)
		if (cgroup->next_sibling)
			return cgroup->next_sibling;
	return NULL;
}

void hierarchy_remove(struct hierarchy *hierarchy, struct cgroup_node *top)
{
	cgroup_node_for_each(cgroup, top) {
		hierarchy->removed_count += !cgroup->removed;
		cgroup->removed = true;
	}
}

static bool free_if_removed(void *value, void *context UNUSED)
{
	struct cgroup_node *cgroup = value;

	if (!cgroup->removed)
		return false;
	free(cgroup);
	return true;
}

void hierarchy_prune(struct hierarchy *hierarchy)
{
	if (!hierarchy->removed_count)
		return;
	cgroup_node_for_each(cgroup, hierarchy->root)
		for (struct cgroup_node **link = &cgroup->first_child; *link;)
			if ((*link)->removed)
				*link = (*link)->next_sibling;
			else
				link = &(*link)->next_sibling;
	map_remove_if(&hierarchy->by_id, free_if_removed, NULL);
	hierarchy->removed_count = 0;
}

void hierarchy_free(struct hierarchy *hierarchy)
{
	map_free_with_values(&hierarchy->by_id);
	hierarchy->root = NULL;
}

int hierarchy_open(const struct hierarchy *hierarchy, const struct cgroup_node *cgroup)
{
	struct hc_error error = { .code = ENOENT };
	int directory = cgroup_open(&hierarchy->mount, cgroup->path, &error);
	struct stat status;

	if (directory >= 0 && fstat(directory, &status) == 0 && status.st_ino == cgroup->id)
		return directory;
	close_descriptor(&directory);
	errno = error.code;
	return -1;
}

static bool holds(const struct cgroup_node *cgroup, const char *path)
{
	size_t length = strlen(cgroup->path);

	return !cgroup->removed && strncmp(cgroup->path, path, length) == 0 &&
	       (path[length] == '\0' || path[length] == '/');
}

struct cgroup_node *hierarchy_locate(const struct hierarchy *hierarchy, const char *path)
{
	struct cgroup_node *nearest = hierarchy->root;

	for (struct cgroup_node *child = nearest->first_child; child;)
		if (holds(child, path)) {
			nearest = child;
			child = child->first_child;
		} else {
			child = child->next_sibling;
		}
	return nearest;
}

struct cgroup_node *hierarchy_locate_process(const struct hierarchy *hierarchy, pid_t pid)
{
	struct procfs_cgroups cgroups;

	if (procfs_read_cgroups(PROCFS_ROOT, pid, &cgroups, NULL) < 0)
		return NULL;
	return hierarchy_locate(hierarchy, hierarchy->mount.version == 2 ? cgroups.unified
									 : cgroups.perf_event);
}
