#include "sampling/task_rows.h"

#include "base/units.h"
#include "host/cgroup_pattern.h"
#include "identity/service.h"

/* A service's renames are refused long before its tasks are. */
#define RENAMES_PART 0.125

/* In bytes, once they are compressed. A short task takes two rows. */
enum {
	SERVICE_RATE = 3 * KIB,
	SERVICE_BURST = 64 * KIB,
	ROW_BYTES = 5,
};

enum {
	/* Any listing of a task has this many of its names. With more, it has those that are new.
	 */
	FEW_NAMES = 4
};

enum occasion {
	ON_CHANGE,
	ON_CUT, /* it has been waiting since a change that was refused */
	ON_CENSUS,
};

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

static uint64_t service_of(const struct roster *roster, const struct hc_task *task)
{
	return service_of_task(roster->tracker->cgroups, task);
}

static bool allows(const struct roster *roster, const struct hc_task *task, double part)
{
	return !roster->resolver->budget ||
	       quota_allows(&roster->bytes, service_of(roster, task), part);
}

static void put(struct roster *roster, struct map *set, const struct hc_task *task)
{
	roster->resolver->chunk->failed |= !map_put(set, (uintptr_t)task, (void *)task);
}

static bool has(const struct map *set, const struct hc_task *task)
{
	return map_get(set, (uintptr_t)task);
}

static uint64_t bytes_of_tasks(const struct chunk *chunk)
{
	return ((uint64_t)chunk->tasks.count + chunk->names.count) * ROW_BYTES +
	       chunk->strings.bytes.count * 2 / 3;
}

/* Gives up on the names that were refused and are no longer the latest. */
static void shed_names(struct roster *roster, const struct hc_task *task)
{
	size_t count = task->names.count;

	for (size_t index = count - MIN(count, FEW_NAMES); index + 1 < count; index++) {
		struct task_name *name = &task->names.items[index];

		if (index && name->fate == NAME_UNLISTED) {
			name->fate = NAME_SHED;
			shares_add(&roster->shed_renames, service_of(roster, task), 1);
		}
	}
}

/* Returns whether it went back beyond the last few. */
static bool add_names(struct roster *roster, const struct hc_task *task, uint32_t row, bool anew)
{
	size_t count = task->names.count;
	bool all = anew && allows(roster, task, RENAMES_PART);

	for (size_t index = all ? 0 : count - MIN(count, FEW_NAMES); index < count; index++) {
		struct task_name *name = &task->names.items[index];
		bool repeats = anew || count <= FEW_NAMES || index + 1 == count;

		if (name->fate == NAME_UNLISTED || (name->fate == NAME_LISTED && repeats)) {
			resolver_add_name(roster->resolver, name, row);
			name->fate = NAME_LISTED;
		}
	}
	return all && count > FEW_NAMES;
}

/* A task that leaves the scope is followed until the next census, but not where it went. */
static void add(struct roster *roster, const struct hc_task *task, bool is_placed,
		enum occasion occasion)
{
	struct resolver *resolver = roster->resolver;
	uint64_t before = bytes_of_tasks(resolver->chunk);
	uint32_t cgroup = is_placed ? resolver_add_cgroup(resolver, cgroup_of(roster, task)) : 0;
	uint32_t row = resolver_add_life(resolver, task, cgroup);
	bool anew = occasion == ON_CENSUS || !has(&roster->listed, task);
	bool has_many_names = row && add_names(roster, task, row, anew);

	/* A census is our own doing, and would put a service with many threads in debt. */
	if (resolver->budget && (occasion != ON_CENSUS || has_many_names))
		quota_charge(&roster->bytes, service_of(roster, task),
			     bytes_of_tasks(resolver->chunk) - before);
	map_remove(&roster->waiting, (uintptr_t)task);
	put(roster, &roster->listed, task);
}

static bool was_renamed(const struct hc_task *task)
{
	return task->names.count && array_last(&task->names)->fate != NAME_LISTED &&
	       array_last(&task->names)->origin != NAME_EXEC;
}

static void list(struct roster *roster, const struct hc_task *task, enum occasion occasion)
{
	bool is_listed = has(&roster->listed, task);
	bool is_covered = task->tid && roster_covers_task(roster, task);
	bool has_ended = task->end != HC_TASK_ALIVE;

	if (!is_listed && (!is_covered || has(&roster->shed, task))) {
		map_remove(&roster->waiting, (uintptr_t)task);
		return;
	}

	bool is_allowed =
		allows(roster, task,
		       is_listed && was_renamed(task) && occasion == ON_CHANGE ? RENAMES_PART : 1);

	if (!is_allowed)
		shed_names(roster, task);
	if (is_allowed || occasion == ON_CENSUS) {
		add(roster, task, is_covered, occasion);
	} else if (!has_ended) {
		put(roster, &roster->waiting, task);
	} else if (is_listed) {
		add(roster, task, is_covered && allows(roster, task, 1), occasion);
	} else {
		map_remove(&roster->waiting, (uintptr_t)task);
		put(roster, &roster->shed, task);
		shares_add(&roster->shed_tasks, service_of(roster, task), 1);
	}
}

static void hear_change(void *context, const struct hc_task *task)
{
	list(context, task, ON_CHANGE);
}

static void forget(void *context, const struct hc_task *task)
{
	struct roster *roster = context;

	map_remove(&roster->listed, (uintptr_t)task);
	map_remove(&roster->waiting, (uintptr_t)task);
	map_remove(&roster->shed, (uintptr_t)task);
}

int roster_start(struct roster *roster, struct hc_error *error)
{
	roster->bytes = quota_make(SERVICE_RATE, SERVICE_BURST, quota_services_of_host());
	roster->consumer = hc_consumer_new(roster->tracker->tasks, forget, roster, error);
	if (!roster->consumer)
		return -1;
	roster->consumer->change = hear_change;
	return 0;
}

void roster_free(struct roster *roster)
{
	hc_consumer_free(roster->consumer);
	map_free(&roster->listed);
	map_free(&roster->waiting);
	map_free(&roster->shed);
	quota_free(&roster->bytes);
	shares_free(&roster->shed_tasks);
	shares_free(&roster->shed_renames);
}

void roster_take_census(struct roster *roster, uint64_t time)
{
	tasks_for_each(task, roster->tracker->tasks) {
		if (!roster_covers_task(roster, task))
			forget(roster, task);
		else if (task->end >= time)
			list(roster, task, ON_CENSUS);
	}
	roster->resolver->chunk->flags |= CHUNK_CENSUS;
}

/* Debts are paid only here, so that tasks that last come before the next second's short ones. */
void roster_cut(struct roster *roster, uint64_t since, uint64_t until)
{
	CLEANUP(map_free) struct map waited = roster->waiting;
	CLEANUP(shares_free) struct shares late = { 0 };

	quota_advance(&roster->bytes, until);
	roster->waiting = (struct map){ 0 };
	map_for_each(entry, &waited) {
		list(roster, entry->value, ON_CUT);
		if (has(&roster->waiting, entry->value))
			shares_add(&late, service_of(roster, entry->value), 1);
	}
	resolver_add_losses(roster->resolver, "late-tasks", &late, since, until);
	resolver_add_losses(roster->resolver, "shed-tasks", &roster->shed_tasks, since, until);
	resolver_add_losses(roster->resolver, "shed-renames", &roster->shed_renames, since, until);
}
