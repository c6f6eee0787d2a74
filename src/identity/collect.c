/* Consumers, their clocks, and freeing the tasks that all of them have passed. */
#include "identity/tasks.h"

struct hc_consumer *hc_consumer_new(struct hc_tasks *tasks,
				    void (*forget)(void *context, const struct hc_task *task),
				    void *context, struct hc_error *error)
{
	struct hc_consumer *consumer = allocate(sizeof(*consumer), error);

	if (!consumer)
		return NULL;
	*consumer = (struct hc_consumer){ .tasks = hc_tasks_ref(tasks),
					  .forget = forget,
					  .context = context };
	LIST_INSERT_HEAD(&tasks->consumers, consumer, link);
	return consumer;
}

void hc_consumer_free(struct hc_consumer *consumer)
{
	if (!consumer)
		return;
	LIST_REMOVE(consumer, link);
	hc_tasks_unref(consumer->tasks);
	free(consumer);
}

void hc_consumer_advance(struct hc_consumer *consumer, uint64_t time)
{
	consumer->clock = MAX(consumer->clock, time);
	tasks_collect(consumer->tasks);
}

void tasks_enqueue(struct hc_tasks *tasks, struct hc_task *task, uint64_t time)
{
	if (task->queued)
		return;
	task->queued = true;
	task->queued_for = time;
	TAILQ_INSERT_TAIL(&tasks->ended, task, queue);
	tasks->ended_count++;
}

void tasks_dequeue(struct hc_tasks *tasks, struct hc_task *task)
{
	if (!task->queued)
		return;
	task->queued = false;
	TAILQ_REMOVE(&tasks->ended, task, queue);
	tasks->ended_count--;
}

static void unlink_by_id(struct hc_tasks *tasks, struct hc_task *task)
{
	struct hc_task *newer = map_get(&tasks->by_tid, (uint64_t)task->tid);

	if (newer == task && task->older) {
		map_put(&tasks->by_tid, (uint64_t)task->tid, task->older);
	} else if (newer == task) {
		map_remove(&tasks->by_tid, (uint64_t)task->tid);
	} else {
		while (newer->older != task)
			newer = newer->older;
		newer->older = task->older;
	}
}

static void forget(struct hc_tasks *tasks, struct hc_task *task)
{
	struct hc_task *process = task->process;
	const struct hc_consumer *consumer;

	LIST_FOREACH(consumer, &tasks->consumers, link)
		if (consumer->forget)
			consumer->forget(consumer->context, task);
	unlink_by_id(tasks, task);
	if (process != task) {
		LIST_REMOVE(task, sibling);
		if (process->end != HC_TASK_ALIVE && LIST_EMPTY(&process->threads))
			tasks_enqueue(tasks, process, process->end);
	}
	task_free(task, &tasks->pool);
	tasks->count--;
}

bool tasks_evict(struct hc_tasks *tasks, struct hc_task *task)
{
	tasks_dequeue(tasks, task);
	if (!LIST_EMPTY(&task->threads))
		return false; /* its last thread will queue it again */
	forget(tasks, task);
	return true;
}

static uint64_t slowest_clock(const struct hc_tasks *tasks)
{
	uint64_t slowest = LIST_EMPTY(&tasks->consumers) ? tasks->newest : UINT64_MAX;
	const struct hc_consumer *consumer;

	LIST_FOREACH(consumer, &tasks->consumers, link)
		slowest = MIN(slowest, consumer->clock);
	return slowest;
}

void tasks_collect(struct hc_tasks *tasks)
{
	uint64_t horizon = slowest_clock(tasks);
	uint64_t passed = horizon - MIN(horizon, TASK_EXIT_GRACE);

	tasks->pool.horizon = horizon;
	for (struct hc_task *task; (task = TAILQ_FIRST(&tasks->ended));) {
		bool is_full = tasks->ended_count > ENDED_TASK_LIMIT;
		uint64_t last = MAX(task->end, task->last_seen);

		if (task->queued_for >= passed && !is_full)
			return;
		if (last >= passed && !is_full) {
			tasks_dequeue(tasks, task);
			tasks_enqueue(tasks, task, last);
		} else if (tasks_evict(tasks, task) && last >= passed) {
			space_pool_count_eviction(&tasks->pool, true);
		}
	}
}
