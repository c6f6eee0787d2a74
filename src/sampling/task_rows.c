#include "sampling/task_rows.h"

#include "base/units.h"
#include "identity/service.h"

/* A service's renames are refused long before its tasks are. */
#define RENAMES_PART (1.0 / 24)

/* In bytes, once they are compressed. A short task takes two rows. */
enum {
	SERVICE_RATE = 3 * KIB,
	SERVICE_BURST = 192 * KIB,
	ROW_BYTES = 5,
};

enum {
	/* Any listing of a task has this many of its names. With more, it has those that are new.
	 */
	FEW_NAMES = 4
};

enum list_reason {
	ON_CHANGE,
	ON_CUT, /* it has been waiting since a change that was refused */
	ON_CHECKPOINT,
};

static uint64_t cgroup_of(const struct task_rows *task_rows, const struct hc_task *task)
{
	return tracker_shown_cgroup(task_rows->tracker, task, task->place.cgroup);
}

bool task_rows_covers_task(const struct task_rows *task_rows, const struct hc_task *task)
{
	/* The tracker saw the fork of each of the command's children, and of nobody else. */
	if (task_rows->command && task->rough_start && task->pid != task_rows->command)
		return false;
	return scope_covers(task_rows->tracker->cgroups, cgroup_of(task_rows, task));
}

static uint64_t service_of(const struct task_rows *task_rows, const struct hc_task *task)
{
	return service_of_task(task_rows->tracker->cgroups, task);
}

static bool allows(const struct task_rows *task_rows, const struct hc_task *task, double part)
{
	return !task_rows->resolver->budget ||
	       quota_allows(&task_rows->bytes, service_of(task_rows, task), part);
}

/* A consumer is given its tasks to read, but this field is ours. */
static void set_listing(struct task_rows *task_rows, const struct hc_task *task,
			enum task_listing listing)
{
	((struct hc_task *)task)->listing = listing;
	map_remove(&task_rows->waiting, (uintptr_t)task);
}

static uint64_t bytes_of_tasks(const struct chunk *chunk)
{
	return ((uint64_t)chunk->tasks.count + chunk->names.count) * ROW_BYTES +
	       chunk->strings.bytes.count * 2 / 3;
}

/* Gives up on the names that were refused and are no longer the latest. */
static void shed_names(struct task_rows *task_rows, const struct hc_task *task)
{
	size_t count = task->names.count;

	for (size_t index = count - MIN(count, FEW_NAMES); index + 1 < count; index++) {
		struct task_name *name = &task->names.items[index];

		if (index && name->listing == NAME_UNLISTED) {
			name->listing = NAME_SHED;
			shares_add(&task_rows->shed_renames, service_of(task_rows, task), 1);
		}
	}
}

/* Returns whether it went back beyond the last few. */
static bool add_names(struct task_rows *task_rows, const struct hc_task *task, uint32_t row,
		      bool anew)
{
	size_t count = task->names.count;
	bool all = anew && allows(task_rows, task, RENAMES_PART);

	for (size_t index = all ? 0 : count - MIN(count, FEW_NAMES); index < count; index++) {
		struct task_name *name = &task->names.items[index];
		bool repeats = anew || count <= FEW_NAMES || index + 1 == count;

		if (name->listing == NAME_UNLISTED || (name->listing == NAME_LISTED && repeats)) {
			resolver_add_name(task_rows->resolver, name, row);
			name->listing = NAME_LISTED;
		}
	}
	return all && count > FEW_NAMES;
}

/* A task that leaves the scope is followed until the next checkpoint, but not where it went. */
static void add(struct task_rows *task_rows, const struct hc_task *task, bool is_placed,
		enum list_reason reason)
{
	struct resolver *resolver = task_rows->resolver;
	uint64_t before = bytes_of_tasks(resolver->chunk);
	uint32_t cgroup = is_placed ? resolver_add_cgroup(resolver, cgroup_of(task_rows, task)) : 0;
	uint32_t row = resolver_add_life(resolver, task, cgroup);
	bool anew = reason == ON_CHECKPOINT || task->listing != TASK_LISTED;
	bool has_many_names = row && add_names(task_rows, task, row, anew);

	/* A checkpoint is our own doing, and would put a service with many threads in debt. */
	if (resolver->budget && (reason != ON_CHECKPOINT || has_many_names))
		quota_charge(&task_rows->bytes, service_of(task_rows, task),
			     bytes_of_tasks(resolver->chunk) - before);
	set_listing(task_rows, task, TASK_LISTED);
}

static bool was_renamed(const struct hc_task *task)
{
	return task->names.count && array_last(&task->names)->listing != NAME_LISTED &&
	       array_last(&task->names)->origin != NAME_EXEC;
}

static void list(struct task_rows *task_rows, const struct hc_task *task, enum list_reason reason)
{
	bool is_listed = task->listing == TASK_LISTED;
	bool is_covered = task->tid && task_rows_covers_task(task_rows, task);
	bool has_ended = task->end != HC_TASK_ALIVE;

	if (!is_listed && (!is_covered || task->listing == TASK_SHED)) {
		map_remove(&task_rows->waiting, (uintptr_t)task);
		return;
	}

	bool is_allowed =
		allows(task_rows, task,
		       is_listed && was_renamed(task) && reason == ON_CHANGE ? RENAMES_PART : 1);

	if (!is_allowed)
		shed_names(task_rows, task);
	if (is_allowed || reason == ON_CHECKPOINT) {
		add(task_rows, task, is_covered, reason);
	} else if (!has_ended) {
		task_rows->resolver->chunk->failed |=
			!map_put(&task_rows->waiting, (uintptr_t)task, (void *)task);
	} else if (is_listed) {
		add(task_rows, task, is_covered && allows(task_rows, task, 1), reason);
	} else {
		set_listing(task_rows, task, TASK_SHED);
		shares_add(&task_rows->shed_tasks, service_of(task_rows, task), 1);
	}
}

static void take_change(void *context, const struct hc_task *task)
{
	list(context, task, ON_CHANGE);
}

static void forget(void *context, const struct hc_task *task)
{
	set_listing(context, task, TASK_UNLISTED);
}

int task_rows_start(struct task_rows *task_rows, struct hc_error *error)
{
	task_rows->bytes = quota_make(SERVICE_RATE, SERVICE_BURST, quota_services_of_host());
	task_rows->consumer = hc_consumer_new(task_rows->tracker->tasks, forget, task_rows, error);
	if (!task_rows->consumer)
		return -1;
	task_rows->consumer->change = take_change;
	return 0;
}

void task_rows_free(struct task_rows *task_rows)
{
	hc_consumer_free(task_rows->consumer);
	map_free(&task_rows->waiting);
	quota_free(&task_rows->bytes);
	shares_free(&task_rows->shed_tasks);
	shares_free(&task_rows->shed_renames);
}

void task_rows_take_checkpoint(struct task_rows *task_rows, uint64_t time)
{
	tasks_for_each(task, task_rows->tracker->tasks) {
		if (!task_rows_covers_task(task_rows, task))
			forget(task_rows, task);
		else if (task->end >= time)
			list(task_rows, task, ON_CHECKPOINT);
	}
	task_rows->resolver->chunk->flags |= CHUNK_CHECKPOINT;
}

/* Debts are paid only here, so that tasks that last come before the next second's short ones. */
void task_rows_cut(struct task_rows *task_rows, uint64_t since, uint64_t until)
{
	CLEANUP(map_free) struct map waited = task_rows->waiting;
	CLEANUP(shares_free) struct shares late = { 0 };

	quota_advance(&task_rows->bytes, until);
	task_rows->waiting = (struct map){ 0 };
	map_for_each(entry, &waited) {
		list(task_rows, entry->value, ON_CUT);
		if (map_get(&task_rows->waiting, entry->key))
			shares_add(&late, service_of(task_rows, entry->value), 1);
	}
	resolver_add_losses(task_rows->resolver, LOSS_LATE_TASKS, &late, since, until);
	resolver_add_losses(task_rows->resolver, LOSS_SHED_TASKS, &task_rows->shed_tasks, since,
			    until);
	resolver_add_losses(task_rows->resolver, LOSS_SHED_RENAMES, &task_rows->shed_renames, since,
			    until);
}
