#include "identity/service.h"

#include <stdio.h>
#include <string.h>

#include "host/cgroup_pattern.h"
#include "host/service_path.h"

enum {
	LONG_AGO = 1 /* a time */
};

static const struct cgroup_hierarchy *hierarchy_of(const struct hc_cgroups *cgroups, uint64_t key)
{
	if (!cgroups->layout)
		return NULL;
	return key & CGROUP_KEY_UNIFIED ? &cgroups->layout->unified : &cgroups->layout->sampled;
}

bool scope_covers(const struct hc_cgroups *cgroups, uint64_t key)
{
	const struct cgroup *cgroup = cgroups_lookup(cgroups, key);

	/* Only the whole host is sure to hold a cgroup that we know nothing of. */
	return cgroup_pattern_matches(cgroups->scope ?: "/", cgroup ? cgroup->path : "/");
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

	/* With a glob for a scope, the top can lie above it. */
	struct cgroup *top = map_get(&cgroups->by_key, cgroup->service);

	if (top)
		top->holds_scope |= scope_covers(cgroups, key);
	/* The top may be known by the next time. */
	return cgroup->service ?: key;
}

uint64_t service_of_task(struct hc_cgroups *cgroups, const struct hc_task *task)
{
	return task ? service_of_cgroup(cgroups, task_shown_cgroup(task)) : 0;
}

bool service_is_outside_scope(const struct hc_cgroups *cgroups, uint64_t service)
{
	const struct cgroup *top = cgroups_lookup(cgroups, service);

	return top && !top->holds_scope && !scope_covers(cgroups, service);
}

/* Whether the service is over its share, and so loses one of the things that it holds. */
static bool gives_one_up(struct shares *held, uint64_t service)
{
	if (shares_allow(held, service, 0))
		return false;
	shares_remove(held, service, 1);
	return true;
}

static void evict_tasks(struct hc_tasks *tasks, struct hc_cgroups *cgroups, struct shares *evicted)
{
	CLEANUP(shares_free) struct shares held = { .bound = ENDED_TASK_LIMIT / 2 };
	struct hc_task *task;

	TAILQ_FOREACH(task, &tasks->ended, queue)
	shares_add(&held, service_of_task(cgroups, task), 1);
	for (struct hc_task *next = TAILQ_FIRST(&tasks->ended); (task = next);) {
		uint64_t service = service_of_task(cgroups, task);

		next = TAILQ_NEXT(task, queue);
		if (gives_one_up(&held, service) && tasks_evict(tasks, task))
			shares_add(evicted, service, 1);
	}
}

/* A loss is named by the top of its service, so the tops have one share of their own. */
static uint64_t holder_of(struct hc_cgroups *cgroups, const struct cgroup *cgroup)
{
	uint64_t service = service_of_cgroup(cgroups, cgroup->key);

	return service == cgroup->key ? 0 : service;
}

static void evict_cgroups(struct hc_cgroups *cgroups, struct shares *evicted)
{
	CLEANUP(shares_free) struct shares held = { .bound = REMOVED_CGROUP_LIMIT / 2 };

	map_for_each(entry, &cgroups->by_key)
		if (((struct cgroup *)entry->value)->removed)
			shares_add(&held, holder_of(cgroups, entry->value), 1);
	map_for_each(entry, &cgroups->by_key) {
		struct cgroup *cgroup = entry->value;

		if (cgroup->removed && gives_one_up(&held, holder_of(cgroups, cgroup))) {
			shares_add(evicted, holder_of(cgroups, cgroup), 1);
			cgroup->removed = LONG_AGO;
		}
	}
	cgroups_free_removed(cgroups, LONG_AGO + 1);
}

void service_evict_excess(struct hc_tasks *tasks, struct hc_cgroups *cgroups,
			  struct shares *evicted)
{
	if (tasks->ended_count > ENDED_TASK_LIMIT / 4 * 3)
		evict_tasks(tasks, cgroups, evicted);
	if (cgroups->removed_count > REMOVED_CGROUP_LIMIT / 4 * 3)
		evict_cgroups(cgroups, evicted);
}
