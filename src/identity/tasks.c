#include "identity/tasks.h"

struct hc_tasks *hc_tasks_new(struct hc_error *error)
{
	struct hc_tasks *tasks = allocate(sizeof(*tasks), error);

	if (!tasks)
		return NULL;
	tasks->references = 1;
	TAILQ_INIT(&tasks->ended);

	struct hc_task *idle = tasks_add(tasks, NULL, 0, 0);

	if (!idle || !task_add_name(idle, &tasks->pool, 0, "swapper", NAME_INHERITED)) {
		hc_tasks_unref(tasks);
		error_memory(error);
		return NULL;
	}
	return tasks;
}

struct hc_tasks *hc_tasks_ref(struct hc_tasks *tasks)
{
	tasks->references++;
	return tasks;
}

void hc_tasks_unref(struct hc_tasks *tasks)
{
	if (!tasks || --tasks->references)
		return;
	map_for_each(entry, &tasks->by_tid) {
		for (struct hc_task *task = entry->value, *older; task; task = older) {
			older = task->older;
			task_free(task, &tasks->pool);
		}
	}
	map_free(&tasks->by_tid);
	map_free(&tasks->pool.files);
	free(tasks);
}

size_t hc_tasks_count(const struct hc_tasks *tasks)
{
	return tasks->count;
}

uint64_t hc_tasks_evictions(const struct hc_tasks *tasks)
{
	return tasks->pool.evictions;
}

struct hc_task *tasks_lookup(const struct hc_tasks *tasks, pid_t tid, uint64_t time)
{
	struct hc_task *task = map_get(&tasks->by_tid, (uint64_t)tid);

	while (task && task->start > time)
		task = task->older;
	return task && task->id_reused && time >= task->id_reused ? NULL : task;
}

struct hc_task *tasks_find(struct hc_tasks *tasks, pid_t tid, uint64_t time)
{
	struct hc_task *task = tasks_lookup(tasks, tid, time);

	/* One that had ended by then may have a successor whose fork is still in a ring. */
	if ((!task || task->end < time) && tasks->drain) {
		tasks->drain(tasks->drain_context);
		task = tasks_lookup(tasks, tid, time);
	}
	if (task) {
		task->last_seen = MAX(task->last_seen, time);
		task->sampled = task->process->sampled = true;
	}
	return task;
}

const struct hc_task *hc_tasks_find(struct hc_tasks *tasks, pid_t tid, uint64_t time)
{
	return tasks_find(tasks, tid, time);
}

/* Puts a task among the others with its id. Two cannot overlap, whatever records were lost. */
static bool link_by_id(struct hc_tasks *tasks, struct hc_task *task)
{
	struct hc_task *newer = NULL;

	task->older = map_get(&tasks->by_tid, (uint64_t)task->tid);
	for (; task->older && task->older->start > task->start; task->older = newer->older)
		newer = task->older;
	if (newer)
		newer->older = task;
	else if (!map_put(&tasks->by_tid, (uint64_t)task->tid, task))
		return false;
	if (task->older)
		tasks_end(tasks, task->older, task->start, true);
	if (newer)
		task->end = newer->start;
	return true;
}

struct hc_task *tasks_add(struct hc_tasks *tasks, struct hc_task *process, pid_t tid,
			  uint64_t start)
{
	struct hc_task *task = malloc(sizeof(*task));

	if (!task)
		return NULL;
	*task = (struct hc_task){ .pid = process ? process->pid : tid,
				  .tid = tid,
				  .ppid = process ? process->ppid : 0,
				  .start = start,
				  .first_seen = start,
				  .last_seen = start,
				  .end = HC_TASK_ALIVE,
				  .process = process ? process : task };
	if ((!process && !task_add_program(task, &tasks->pool, 0, space_new(0))) ||
	    !link_by_id(tasks, task)) {
		task_free(task, &tasks->pool);
		return NULL;
	}
	if (process)
		LIST_INSERT_HEAD(&process->threads, task, sibling);
	if (task->end != HC_TASK_ALIVE) {
		task->rough_end = true;
		tasks_enqueue(tasks, task, task->end);
	}
	tasks->count++;
	return task;
}

void tasks_end(struct hc_tasks *tasks, struct hc_task *task, uint64_t time, bool rough)
{
	if (task->end <= time)
		return;
	task->end = time;
	task->rough_end = rough;
	tasks_enqueue(tasks, task, time);
	tasks_announce(tasks, task);
}

void tasks_revive(struct hc_tasks *tasks, struct hc_task *task, uint64_t time)
{
	task->last_seen = MAX(task->last_seen, time);
	if (task->end >= time || task != map_get(&tasks->by_tid, (uint64_t)task->tid))
		return;
	task->end = HC_TASK_ALIVE;
	task->rough_end = false;
	tasks_dequeue(tasks, task);
	tasks_announce(tasks, task);
}

void tasks_place(struct hc_tasks *tasks, struct hc_task *task, struct task_place *place,
		 uint64_t cgroup, uint64_t time)
{
	if (task_place_update(place, cgroup, time))
		tasks_announce(tasks, task);
}

void tasks_announce(const struct hc_tasks *tasks, const struct hc_task *task)
{
	const struct hc_consumer *consumer;

	LIST_FOREACH(consumer, &tasks->consumers, link)
		if (consumer->change)
			consumer->change(consumer->context, task);
}
