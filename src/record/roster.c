#include "record/roster.h"

#include "host/cgroup_pattern.h"

bool roster_covers_cgroup(const struct roster *roster, uint64_t key)
{
	const struct cgroup *cgroup = cgroups_lookup(roster->tracker->cgroups, key);

	/* Only the whole host is sure to hold a cgroup that we know nothing of. */
	return cgroup_pattern_matches(roster->scope, cgroup ? cgroup->path : "/");
}

static uint64_t cgroup_of(const struct roster *roster, const struct hc_task *task)
{
	return tracker_shown_cgroup(roster->tracker, task, task->place.cgroup);
}

bool roster_covers_task(const struct roster *roster, const struct hc_task *task)
{
	/* The tracker saw the fork of each of the command's children, and of nobody else. */
	if (roster->command && task->rough_start && task->pid != roster->command)
		return false;
	return roster_covers_cgroup(roster, cgroup_of(roster, task));
}

/* A task that leaves the scope is followed until the next census, but not where it went. */
static void list(void *context, const struct hc_task *task)
{
	struct roster *roster = context;
	uint32_t cgroup = 0;

	if (!task->tid)
		return;
	if (roster_covers_task(roster, task)) {
		cgroup = resolver_add_cgroup(roster->resolver, cgroup_of(roster, task));
		if (!map_put(&roster->listed, (uintptr_t)task, roster))
			roster->resolver->chunk->failed = true;
	} else if (!map_get(&roster->listed, (uintptr_t)task)) {
		return;
	}
	resolver_add_task(roster->resolver, task, cgroup);
}

static void forget(void *context, const struct hc_task *task)
{
	struct roster *roster = context;

	map_remove(&roster->listed, (uintptr_t)task);
}

int roster_start(struct roster *roster, struct hc_error *error)
{
	roster->consumer = hc_consumer_new(roster->tracker->tasks, forget, roster, error);
	if (!roster->consumer)
		return -1;
	roster->consumer->change = list;
	return 0;
}

void roster_free(struct roster *roster)
{
	hc_consumer_free(roster->consumer);
	map_free(&roster->listed);
}

void roster_take_census(struct roster *roster, uint64_t time)
{
	tasks_for_each(task, roster->tracker->tasks) {
		if (!roster_covers_task(roster, task))
			forget(roster, task);
		else if (task->end >= time)
			list(roster, task);
	}
	roster->resolver->chunk->flags |= CHUNK_CENSUS;
}
