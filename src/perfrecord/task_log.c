#include "perfrecord/task_log.h"

#include "host/cgroup_pattern.h"

/* Well within the time after which the symbolizer drops a binary that nobody mentions. */
#define REFRESH_INTERVAL (10 * MINUTE)

enum {
	INQUIRY_LIMIT = 65536
};

static bool may_be_sampled(const struct witness *witness, const struct hc_task *task)
{
	const struct cgroup *cgroup = cgroups_lookup(witness->tracker->cgroups, task->place.cgroup);

	array_for_each(event, &witness->events->list)
		if (!(*event)->cgroup ||
		    (cgroup && cgroup_pattern_matches((*event)->cgroup, cgroup->path)))
			return true;
	return false;
}

static void capture_program(struct witness *witness, const struct hc_task *task,
			    const struct task_program *program)
{
	struct mapping_owner owner = mapping_owner_of(task);

	array_for_each(entry, &program->space->entries)
		symbolizer_notice(witness->symbolizer, &entry->mapping, &owner);
}

/* The kernel maps a program before the sample that tells us which cgroup its process is in. */
static void observe(const struct hc_record *record, void *context)
{
	struct witness *witness = context;
	bool is_exec = tracker_is_exec_sample(witness->tracker, record);

	symbolizer_observe(witness->symbolizer, record);
	if (record->kind == HC_RECORD_LOSS)
		witness->lost_records += record->loss.count;
	if (record->kind != HC_RECORD_MMAP && !is_exec)
		return;

	const struct hc_task *task =
		tasks_lookup(witness->tracker->tasks, record->tid, record->time);

	if (!task || !may_be_sampled(witness, task))
		return;

	const struct task_program *program = task_program_at(task, record->time);
	struct mapping_owner owner = mapping_owner_of(task);
	const struct mapping *mapping =
		is_exec ? NULL : space_find(program->space, record->mmap.start, record->time);

	if (is_exec)
		capture_program(witness, task, program);
	else if (mapping)
		symbolizer_notice(witness->symbolizer, mapping, &owner);
}

/* A process that runs already may be gone, and its children too, before its samples are read. */
static void read_maps_in_scope(struct witness *witness)
{
	const id_list *chosen = &witness->target->processes;
	struct hc_tasks *tasks = witness->tracker->tasks;
	uint64_t now = clock_monotonic();

	array_for_each(pid, chosen) {
		const struct hc_task *task = tasks_lookup(tasks, *pid, now);

		if (task)
			inquire_maps(&witness->inquiries, task, now);
	}
	if (chosen->count)
		return;
	tasks_for_each(task, tasks)
		if (may_be_sampled(witness, task))
			inquire_maps(&witness->inquiries, task, now);
}

static int start(struct witness *witness, struct hc_error *error)
{
	struct hc_target followed = record_target_followed(witness->target);
	struct tracker_options tracking = {
		.target = &followed, .kernel_symbols = true, .observe = observe, .context = witness
	};
	struct symbolizer_options naming = { .parses_at_once = true };

	array_for_each(event, &witness->events->list)
		tracking.place_tasks |= (*event)->cgroup != NULL;
	if (!(witness->symbolizer = symbolizer_new(&naming, error)) ||
	    !(witness->tracker = tracker_new(&tracking, error)) ||
	    !(witness->consumer = hc_consumer_new(witness->tracker->tasks, NULL, NULL, error)) ||
	    !(witness->worker = worker_new("hindcast-proc", INQUIRY_LIMIT, error)))
		return -1;
	witness->inquiries =
		(struct inquiries){ .tracker = witness->tracker, .worker = witness->worker };
	witness->refreshed = clock_monotonic();
	read_maps_in_scope(witness);
	return 0;
}

struct witness *witness_new(const struct hc_events *events, const struct record_target *target,
			    struct hc_error *error)
{
	struct witness *witness = calloc(1, sizeof(*witness));

	if (!witness) {
		error_memory(error);
		return NULL;
	}
	witness->events = events;
	witness->target = target;
	if (start(witness, error) < 0) {
		witness_free(witness);
		return NULL;
	}
	return witness;
}

void witness_free(struct witness *witness)
{
	if (!witness)
		return;
	worker_free(witness->worker);
	inquiries_free(&witness->inquiries);
	hc_consumer_free(witness->consumer);
	hc_tracker_free(witness->tracker);
	symbolizer_free(witness->symbolizer);
	free(witness);
}

/* A quiet ring can hold a sample for longer than the symbolizer would keep its binary. */
static void keep_binaries_of_the_dead(struct witness *witness)
{
	tasks_for_each(task, witness->tracker->tasks)
		if (task->end != HC_TASK_ALIVE && may_be_sampled(witness, task))
			array_for_each(program, &task->programs)
				capture_program(witness, task, program);
}

int witness_update(struct witness *witness, struct hc_error *error)
{
	const struct hc_error *failure = &witness->inquiries.failure;
	uint64_t now = clock_monotonic();

	symbolizer_update(witness->symbolizer, now);
	tracker_follow_cpus(witness->tracker, NULL);
	if (tracker_drain(witness->tracker, error) < 0)
		return -1;
	worker_collect(witness->worker);
	if (failure->code)
		return error_set(error, failure->code, "%s", failure->message);
	if (tracker_wants_survey(witness->tracker))
		inquire_survey(&witness->inquiries);
	if (now > witness->refreshed + REFRESH_INTERVAL) {
		keep_binaries_of_the_dead(witness);
		witness->refreshed = now;
	}
	return 0;
}

void witness_forget(struct witness *witness, uint64_t horizon)
{
	hc_consumer_advance(witness->consumer, horizon);
	symbolizer_hold(witness->symbolizer, horizon);
	tracker_collect(witness->tracker);
}

bool witness_look(struct witness *witness, const struct hc_record *sample)
{
	struct hc_tasks *tasks = witness->tracker->tasks;
	struct hc_task *task =
		sample->tid < 0 ? NULL : tasks_find(tasks, sample->tid, sample->time);

	if (task && task->tid && sample->sample.cgroup_id)
		tasks_place(tasks, task, &task->place, sample->sample.cgroup_id, sample->time);
	stack_trace_take(&witness->trace, witness->symbolizer, task, sample);

	bool lacks_maps = task && inquire_maps(&witness->inquiries, task, sample->time);

	return !lacks_maps && !witness->trace.pending;
}
