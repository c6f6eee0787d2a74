#include "perfrecord/task_log.h"

#include "host/cgroup_pattern.h"

/* Well within the time after which the symbolizer drops a binary that nobody asks for. */
#define REFRESH_INTERVAL (10 * MINUTE)

enum {
	QUERY_LIMIT = 65536
};

static bool may_be_sampled(const struct task_log *task_log, const struct hc_task *task)
{
	const struct cgroup *cgroup =
		cgroups_lookup(task_log->tracker->cgroups, task->place.cgroup);

	array_for_each(event, &task_log->events->list)
		if (!(*event)->cgroup ||
		    (cgroup && cgroup_pattern_matches((*event)->cgroup, cgroup->path)))
			return true;
	return false;
}

static void capture_program(struct task_log *task_log, const struct hc_task *task,
			    const struct task_program *program)
{
	struct mapping_owner owner = mapping_owner_of(task);

	array_for_each(entry, &program->space->entries)
		symbolizer_notice(task_log->symbolizer, &entry->mapping, &owner);
}

/* The kernel maps a program before the sample that tells us which cgroup its process is in. */
static void observe(const struct hc_record *record, void *context)
{
	struct task_log *task_log = context;
	bool is_exec = tracker_is_exec_sample(task_log->tracker, record);

	symbolizer_observe(task_log->symbolizer, record);
	if (record->kind == HC_RECORD_LOSS)
		task_log->lost_records += record->loss.count;
	if (record->kind != HC_RECORD_MMAP && !is_exec)
		return;

	const struct hc_task *task =
		tasks_lookup(task_log->tracker->tasks, record->tid, record->time);

	if (!task || !may_be_sampled(task_log, task))
		return;

	const struct task_program *program = task_program_at(task, record->time);
	struct mapping_owner owner = mapping_owner_of(task);
	const struct mapping *mapping =
		is_exec ? NULL : space_find(program->space, record->mmap.start, record->time);

	if (is_exec)
		capture_program(task_log, task, program);
	else if (mapping)
		symbolizer_notice(task_log->symbolizer, mapping, &owner);
}

/* A process that runs already may be gone, and its children too, before its samples are read. */
static void read_maps_in_scope(struct task_log *task_log, const id_list *chosen)
{
	struct hc_tasks *tasks = task_log->tracker->tasks;
	uint64_t now = clock_monotonic();

	array_for_each(pid, chosen) {
		const struct hc_task *task = tasks_lookup(tasks, *pid, now);

		if (task)
			proc_queries_read_maps(&task_log->queries, task, now);
	}
	if (chosen->count)
		return;
	tasks_for_each(task, tasks)
		if (may_be_sampled(task_log, task))
			proc_queries_read_maps(&task_log->queries, task, now);
}

int task_log_start(struct task_log *task_log, const struct hc_events *events,
		   const struct record_target *target, struct hc_error *error)
{
	struct hc_target followed = record_target_followed(target);
	struct tracker_options tracking = {
		.target = &followed, .kernel_symbols = true, .observe = observe, .context = task_log
	};
	struct symbolizer_options naming = { .parses_at_once = true };

	task_log->events = events;
	array_for_each(event, &events->list)
		tracking.place_tasks |= (*event)->cgroup != NULL;
	if (!(task_log->symbolizer = symbolizer_new(&naming, error)) ||
	    !(task_log->tracker = tracker_new(&tracking, error)) ||
	    !(task_log->consumer = hc_consumer_new(task_log->tracker->tasks, NULL, NULL, error)) ||
	    !(task_log->worker = worker_new("hindcast-proc", QUERY_LIMIT, error)))
		return -1;
	task_log->queries =
		(struct proc_queries){ .tracker = task_log->tracker, .worker = task_log->worker };
	task_log->refreshed = clock_monotonic();
	read_maps_in_scope(task_log, &target->processes);
	return 0;
}

void task_log_free(struct task_log *task_log)
{
	worker_free(task_log->worker);
	proc_queries_free(&task_log->queries);
	hc_consumer_free(task_log->consumer);
	hc_tracker_free(task_log->tracker);
	symbolizer_free(task_log->symbolizer);
}

/* A quiet ring can hold a sample for longer than the symbolizer would keep its binary. */
static void keep_binaries_of_exited(struct task_log *task_log)
{
	tasks_for_each(task, task_log->tracker->tasks)
		if (task->end != HC_TASK_ALIVE && may_be_sampled(task_log, task))
			array_for_each(program, &task->programs)
				capture_program(task_log, task, program);
}

int task_log_update(struct task_log *task_log, struct hc_error *error)
{
	const struct hc_error *failure = &task_log->queries.failure;
	uint64_t now = clock_monotonic();

	symbolizer_update(task_log->symbolizer, now);
	tracker_follow_cpus(task_log->tracker, NULL);
	if (tracker_drain(task_log->tracker, error) < 0)
		return -1;
	worker_collect(task_log->worker);
	if (failure->code)
		return error_set(error, failure->code, "%s", failure->message);
	if (tracker_wants_proc_scan(task_log->tracker))
		proc_queries_scan(&task_log->queries);
	if (now > task_log->refreshed + REFRESH_INTERVAL) {
		keep_binaries_of_exited(task_log);
		task_log->refreshed = now;
	}
	return 0;
}

void task_log_forget(struct task_log *task_log, uint64_t horizon)
{
	hc_consumer_advance(task_log->consumer, horizon);
	symbolizer_hold(task_log->symbolizer, horizon);
	tracker_collect(task_log->tracker);
}

bool task_log_look(struct task_log *task_log, const struct hc_record *sample)
{
	struct hc_tasks *tasks = task_log->tracker->tasks;
	struct hc_task *task =
		sample->tid < 0 ? NULL : tasks_find(tasks, sample->tid, sample->time);

	if (task && task->tid && sample->sample.cgroup_id)
		tasks_place(tasks, task, &task->place, sample->sample.cgroup_id, sample->time);
	stack_trace_take(&task_log->trace, task_log->symbolizer, task, sample);

	bool lacks_maps = task && proc_queries_read_maps(&task_log->queries, task, sample->time);

	return !lacks_maps && !task_log->trace.pending;
}
