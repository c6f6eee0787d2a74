#include "identity/task.h"

#include <string.h>

pid_t hc_task_tid(const struct hc_task *task)
{
	return task->tid;
}

const struct hc_task *hc_task_process(const struct hc_task *task)
{
	return task->process;
}

uint64_t hc_task_start(const struct hc_task *task)
{
	return task->start;
}

uint64_t hc_task_end(const struct hc_task *task)
{
	return task->end;
}

/* How many names were taken at or before `time`. Nearly every question is about the newest. */
static size_t names_up_to(const struct hc_task *task, uint64_t time)
{
	size_t count = task->names.count;

	while (count > 0 && task->names.items[count - 1].time > time)
		count--;
	return count;
}

const char *hc_task_name(const struct hc_task *task, uint64_t time)
{
	return task_name_at(task, time) ?: "";
}

const char *task_name_at(const struct hc_task *task, uint64_t time)
{
	if (!task || !task->names.count)
		return NULL;

	size_t count = names_up_to(task, time);

	if (!count && task->dropped_names)
		return NULL;

	const struct task_name *name = &task->names.items[count ? count - 1 : 0];

	return name->origin == NAME_UNKNOWN ? NULL : name->text;
}

/* A name seen in /proc says nothing new if the task is known to have taken it before. */
static bool repeats(const struct task_name *name, const struct task_name *before)
{
	return strcmp(name->text, before->text) == 0 &&
	       (name->origin == NAME_OBSERVED ||
		(name->time == before->time && name->origin == before->origin));
}

bool task_add_name(struct hc_task *task, struct space_pool *pool, uint64_t time, const char *text,
		   enum name_origin origin)
{
	struct task_name name = { .time = time,
				  .origin = origin,
				  .listing = origin == NAME_UNKNOWN ? NAME_SHED : NAME_UNLISTED };
	size_t index = origin == NAME_INHERITED ? 0 : names_up_to(task, time);

	strncpy(name.text, text, sizeof(name.text) - 1);
	if (index > 0 && repeats(&name, &task->names.items[index - 1]))
		return true;
	if (index < task->names.count && repeats(&task->names.items[index], &name))
		array_remove(&task->names, index, 1);
	if (!array_insert(&task->names, index, name))
		return false;
	if (task->names.count > TASK_HISTORY_LIMIT) {
		size_t dropped = TASK_HISTORY_LIMIT / 2;

		for (index = 0; index < dropped; index++)
			if (task->names.items[index + 1].time > pool->horizon)
				space_pool_count_eviction(pool, task->sampled);
		array_remove(&task->names, 0, dropped);
		task->dropped_names = true;
	}
	return true;
}

struct task_program *task_program_at(const struct hc_task *task, uint64_t time)
{
	struct task_program *program = array_last(&task->process->programs);

	while (program > task->process->programs.items && program->since > time)
		program--;
	return program;
}

static void drop_old_programs(struct hc_task *process, struct space_pool *pool)
{
	while (process->programs.count > 1) {
		bool needed = process->programs.items[1].since > pool->horizon;

		if (needed && process->programs.count <= TASK_HISTORY_LIMIT)
			return;
		if (needed)
			space_pool_count_eviction(pool, process->sampled);
		space_unref(pool, process->programs.items[0].space);
		array_remove(&process->programs, 0, 1);
	}
}

bool task_add_program(struct hc_task *process, struct space_pool *pool, uint64_t since,
		      struct space *space)
{
	size_t index = process->programs.count;

	while (index > 0 && process->programs.items[index - 1].since > since)
		index--;
	if (!space ||
	    !array_insert(&process->programs, index, (struct task_program){ since, space })) {
		space_unref(pool, space);
		return false;
	}
	drop_old_programs(process, pool);
	return true;
}

bool task_place_update(struct task_place *place, uint64_t cgroup, uint64_t time)
{
	bool moved = place->cgroup != cgroup;

	if (time < place->time)
		return false;
	*place = (struct task_place){ cgroup, time };
	return moved;
}

void task_free(struct hc_task *task, struct space_pool *pool)
{
	array_for_each(program, &task->programs)
		space_unref(pool, program->space);
	array_free(&task->programs);
	array_free(&task->names);
	free(task);
}
