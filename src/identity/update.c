/* What records and /proc say of tasks, whichever comes first. */
#include "identity/tasks.h"

#include <string.h>

enum {
	MOST_COPIED_WHEN_SHED = 256
};

static bool has_living_thread(const struct hc_task *process, uint64_t time)
{
	const struct hc_task *thread;

	LIST_FOREACH(thread, &process->threads, sibling)
		if (thread->end >= time)
			return true;
	return false;
}

/* A task whose fork we missed. All we know is that it began after its predecessor ended. */
static struct hc_task *add_without_fork(struct hc_tasks *tasks, struct hc_task *process, pid_t tid,
					uint64_t earliest, uint64_t seen)
{
	const struct hc_task *older = tasks_lookup(tasks, tid, seen);

	if (older)
		earliest = MAX(earliest, (older->end < seen ? older->end : older->start) + 1);

	struct hc_task *task = tasks_add(tasks, process, tid, MIN(earliest, seen));

	if (task) {
		task->rough_start = true;
		task->first_seen = task->last_seen = seen;
	}
	return task;
}

/* The leader of the process that had `pid` at `time`. It may have exited before its threads. */
static struct hc_task *process_at(struct hc_tasks *tasks, pid_t pid, uint64_t time)
{
	struct hc_task *leader = tasks_lookup(tasks, pid, time);

	if (leader && leader->process == leader &&
	    (leader->end >= time || has_living_thread(leader, time)))
		return leader;
	return add_without_fork(tasks, NULL, pid, 0, time);
}

static struct hc_task *thread_at(struct hc_tasks *tasks, pid_t pid, pid_t tid, uint64_t time)
{
	struct hc_task *task = tasks_lookup(tasks, tid, time);

	if (task && task->pid == pid && task->end >= time)
		return task;

	struct hc_task *process = process_at(tasks, pid, time);

	return pid == tid || !process ? process : add_without_fork(tasks, process, tid, 0, time);
}

/* The task that this fork made, if we learned of it before we got to the record. */
static struct hc_task *already_seen(const struct hc_tasks *tasks, const struct hc_record *fork)
{
	struct hc_task *task = tasks_lookup(tasks, fork->tid, fork->time);

	if (!task || task->pid != fork->pid)
		return NULL;
	if (task->start != fork->time && !(task->rough_start && task->first_seen >= fork->time))
		return NULL;
	task->start = fork->time;
	task->rough_start = false;
	return task;
}

static void inherit_program(struct hc_tasks *tasks, struct hc_task *child,
			    const struct hc_task *parent, uint64_t time)
{
	struct task_program *first = child->programs.items;

	if (first->since > time || first->space->entries.count || first->space->complete_at)
		return;
	space_unref(&tasks->pool, first->space);
	first->space = space_ref(task_program_at(parent, time)->space);
}

static bool inherit(struct hc_tasks *tasks, struct hc_task *child, const struct hc_task *parent,
		    const struct hc_record *fork)
{
	/* perf makes up forks for running processes and lists their maps. It once left no mark. */
	bool made_up = fork->header &&
		       ((fork->header->misc & PERF_RECORD_MISC_FORK_EXEC) || fork->time == 0);

	task_place_update(&child->place, parent->place.cgroup, 0);
	task_place_update(&child->unified_place, parent->unified_place.cgroup, 0);
	if (child->process == child && !made_up)
		inherit_program(tasks, child, parent, fork->time);

	const char *name = task_name_at(parent, fork->time);

	return made_up || !parent->names.count ||
	       task_add_name(child, &tasks->pool, fork->time, name ?: "",
			     name ? NAME_INHERITED : NAME_UNKNOWN);
}

static bool apply_fork(struct hc_tasks *tasks, const struct hc_record *fork)
{
	const struct hc_task *parent = tasks_lookup(tasks, fork->parent.tid, fork->time);
	struct hc_task *child = already_seen(tasks, fork);
	struct hc_task *process = NULL;

	if (!child && fork->pid != fork->tid &&
	    !(process = process_at(tasks, fork->pid, fork->time)))
		return false;
	if (!child && !(child = tasks_add(tasks, process, fork->tid, fork->time)))
		return false;
	if (child->process == child)
		child->ppid = fork->parent.pid;
	if (parent && parent != child && parent->tid && !inherit(tasks, child, parent, fork))
		return false;
	tasks_announce(tasks, child);
	return true;
}

/*
 * A thread that calls exec takes over its leader's id. The kernel has by then reported the old
 * leader's exit, and never reports that the thread's own id is gone.
 */
static bool begin_program(struct hc_tasks *tasks, struct hc_task *process, uint64_t time)
{
	struct hc_task *thread;

	tasks_revive(tasks, process, time);
	LIST_FOREACH(thread, &process->threads, sibling)
		if (thread->start < time)
			tasks_end(tasks, thread, time, false);
	return task_program_at(process, time)->since == time ||
	       task_add_program(process, &tasks->pool, time, space_new(time));
}

static bool apply_comm(struct hc_tasks *tasks, const struct hc_record *comm)
{
	struct hc_task *task = thread_at(tasks, comm->pid, comm->tid, comm->time);

	if (!task || (comm->comm.exec && !begin_program(tasks, task->process, comm->time)) ||
	    !task_add_name(task, &tasks->pool, comm->time, comm->comm.name,
			   comm->comm.exec ? NAME_EXEC : NAME_RENAMED))
		return false;
	tasks_announce(tasks, task);
	return true;
}

/*
 * The exec of a set-id program detaches the task's events, and the kernel reports that as an exit.
 * The mappings of the new program, which come right after, show that it was none.
 */
static void undo_false_exit(struct hc_tasks *tasks, const struct hc_record *mmap)
{
	struct hc_task *task = tasks_lookup(tasks, mmap->tid, mmap->time);

	if (task && task->end < mmap->time && task->process == task && !task->rough_end &&
	    !task_program_at(task, mmap->time)->space->entries.count)
		tasks_revive(tasks, task, mmap->time);
}

static bool apply_mmap(struct hc_tasks *tasks, const struct hc_record *mmap)
{
	if (!mmap->mmap.executable)
		return true;
	undo_false_exit(tasks, mmap);

	struct hc_task *process = process_at(tasks, mmap->pid, mmap->time);
	struct task_program *program = process ? task_program_at(process, mmap->time) : NULL;

	return program && space_unshare(&program->space) &&
	       space_add(&tasks->pool, program->space, &mmap->mmap, mmap->time, false, NULL);
}

bool tasks_repeat_mapping(struct hc_tasks *tasks, const struct hc_task *task,
			  const struct hc_record *mmap)
{
	return space_repeat(&tasks->pool, task_program_at(task, mmap->time)->space, &mmap->mmap,
			    mmap->time);
}

bool tasks_shed_mapping(struct hc_tasks *tasks, const struct hc_task *task,
			const struct hc_record *mmap)
{
	struct task_program *program = task_program_at(task, mmap->time);

	/* A copy of a large space for each forked child is itself a cost to shed. */
	if (program->space->references > 1 &&
	    program->space->entries.count > MOST_COPIED_WHEN_SHED) {
		struct space *empty = space_new(0);

		if (!empty)
			return false;
		space_unref(&tasks->pool, program->space);
		program->space = empty;
	}
	return space_unshare(&program->space) &&
	       space_hide(&tasks->pool, program->space, &mmap->mmap, mmap->time);
}

bool tasks_shed_rename(struct hc_tasks *tasks, struct hc_task *task, const struct hc_record *comm)
{
	struct task_name *last = task->names.count > 1 ? array_last(&task->names) : NULL;

	if (last && last[-1].origin == NAME_UNKNOWN && last->origin == NAME_RENAMED &&
	    last->listing == NAME_UNLISTED && last->time > tasks->pool.horizon &&
	    last->time <= comm->time) {
		last->time = comm->time;
		strncpy(last->text, comm->comm.name, sizeof(last->text) - 1);
		return true;
	}
	task_add_name(task, &tasks->pool, comm->time, "", NAME_UNKNOWN);
	task_add_name(task, &tasks->pool, comm->time, comm->comm.name, NAME_RENAMED);
	tasks_announce(tasks, task);
	return false;
}

static bool apply_exit(struct hc_tasks *tasks, const struct hc_record *exit)
{
	struct hc_task *task = tasks_lookup(tasks, exit->tid, exit->time);

	if (task)
		tasks_end(tasks, task, exit->time, false);
	return true;
}

static bool apply_sample(struct hc_tasks *tasks, const struct hc_record *sample)
{
	struct hc_task *task = tasks_lookup(tasks, sample->tid, sample->time);

	if (task && sample->sample.cgroup_id)
		tasks_place(tasks, task, &task->place, sample->sample.cgroup_id, sample->time);
	return true;
}

int hc_tasks_apply(struct hc_tasks *tasks, const struct hc_record *record, struct hc_error *error)
{
	static bool (*const appliers[])(struct hc_tasks *, const struct hc_record *) = {
		[HC_RECORD_SAMPLE] = apply_sample, [HC_RECORD_COMM] = apply_comm,
		[HC_RECORD_FORK] = apply_fork,     [HC_RECORD_EXIT] = apply_exit,
		[HC_RECORD_MMAP] = apply_mmap,
	};

	tasks->newest = MAX(tasks->newest, record->time);
	/* Id 0 is also every task outside our pid namespace, and -1 one that has given up its id.
	 */
	if (record->kind >= LENGTH(appliers) || !appliers[record->kind] || record->pid <= 0 ||
	    record->tid <= 0)
		return 0;
	return appliers[record->kind](tasks, record) ? 0 : error_memory(error);
}

/* /proc's start time is never late, so a later one than we know of belongs to another task. */
static struct hc_task *observed_task(struct hc_tasks *tasks, const struct procfs_task *seen)
{
	struct hc_task *task = tasks_lookup(tasks, seen->tid, seen->seen);
	struct hc_task *process = NULL;

	if (task && task->pid == seen->pid &&
	    seen->start <= MIN(task->first_seen, task->end) + PROCFS_TICK) {
		if (task->rough_start)
			task->start = MAX(task->start, MIN(seen->start, task->first_seen));
		return task;
	}
	/* Its leader was observed just before it, though perhaps as one that has exited. */
	if (seen->pid != seen->tid)
		process = tasks_lookup(tasks, seen->pid, seen->seen);
	if (seen->pid != seen->tid && (!process || process->process != process) &&
	    !(process = add_without_fork(tasks, NULL, seen->pid, 0, seen->seen)))
		return NULL;
	task = add_without_fork(tasks, process, seen->tid, seen->start, seen->seen);
	if (task)
		task->ppid = seen->ppid;
	return task;
}

int tasks_observe(struct hc_tasks *tasks, const struct procfs_task *seen, struct hc_error *error)
{
	struct hc_task *task = observed_task(tasks, seen);

	if (!task)
		return error_memory(error);

	size_t names = task->names.count;

	task->last_seen = MAX(task->last_seen, seen->seen);
	if (!task_add_name(task, &tasks->pool, seen->seen, seen->name, NAME_OBSERVED))
		return error_memory(error);
	if (seen->exited)
		tasks_end(tasks, task, seen->seen, true);
	if (task->names.count != names)
		tasks_announce(tasks, task);
	return 0;
}

static bool is_same_file(const struct hc_mmap *one, const struct hc_mmap *other)
{
	return one->inode && one->inode == other->inode && one->device == other->device;
}

/*
 * The file that `code` may have been a part of, of the last one before it and the mapping after it.
 * If that is not of a file's start, then the file began earlier.
 */
static const struct hc_mmap *file_beside(const struct hc_mmap *before, const struct hc_mmap *code,
					 const struct hc_mmap *after)
{
	const uint64_t widest_gap = 4 << 20; /* segments are aligned to huge pages at most */

	if (is_same_file(code, before) || is_same_file(code, after))
		return NULL;
	if (after->inode && after->offset && after->start - code->start - code->size <= widest_gap)
		return after;
	return before->inode && code->start - before->start - before->size <= widest_gap ? before
											 : NULL;
}

int tasks_observe_maps(struct hc_tasks *tasks, struct hc_task *task, char *maps, uint64_t time,
		       struct hc_error *error)
{
	struct task_program *program = task_program_at(task, time);
	struct hc_mmap before = { 0 };
	struct hc_mmap mmap = { 0 };

	if (!space_unshare(&program->space))
		return error_memory(error);
	for (bool more = true; more;) {
		struct hc_mmap after = { 0 };

		more = procfs_next_any_mapping(&maps, &after);
		if (mmap.executable && !space_add(&tasks->pool, program->space, &mmap, time, true,
						  file_beside(&before, &mmap, &after)))
			return error_memory(error);
		if (mmap.inode)
			before = mmap;
		mmap = after;
	}
	program->space->complete_at = MAX(program->space->complete_at, time);
	return 0;
}
