#include "sampling/rename_filter.h"

#include <bpf/bpf.h>
#include <malloc.h>
#include <string.h>

#include "capture/events.h"
#include "host/limits.h"
#include "identity/service.h"
#include "sampling/rename_filter_abi.h"

#include "bpf/rename_filter.skel.h"

/* Each beginning may lose a tick's records, so a storm is not soon taken to be over. */
#define CALM_NS (10 * MINUTE)
/* While both events are on, each reports the same fork or name within this time. */
#define ECHO_NS (10 * MILLISECOND)

enum {
	STORM_RENAMES = 4 * RENAMES_IN_A_WINDOW,
	BATCH = 256,
};

struct rename_filter {
	struct job loading;
	struct hc_tracker *tracker;
	struct worker *worker;
	struct shares *counts;
	struct rename_filter_bpf *loaded; /* the worker's, until it is the program */
	struct rename_filter_bpf *program;
	struct hc_events *events; /* during a storm: the tracker's stand-in, and the program's */
	struct hc_event *output;  /* of the last storm; a reference, as its records may be unread */
	bool has_asked;           /* for the program */
	bool has_failed;
	struct hc_error warning;
	uint64_t window_began;
	uint64_t renames;  /* in that window */
	uint64_t switched; /* when a storm last began or ended */
	uint64_t stormy;   /* when it last showed */
	uint64_t misses;   /* that have been reported */
};

static void load(struct job *job)
{
	struct rename_filter *filter = (struct rename_filter *)job;

	libbpf_set_print(NULL);
	filter->loaded = rename_filter_bpf__open_and_load();
	/* libbpf has just freed its copy of the kernel's types, which is megabytes. */
	malloc_trim(0);
}

static void give_up(struct rename_filter *filter, const char *cause)
{
	filter->has_failed = true;
	error_set(&filter->warning, ENOTSUP,
		  "threads are renaming themselves very fast, which may cost others their task "
		  "records, and that cannot be filtered: %s",
		  cause);
}

static void finish_loading(struct job *job)
{
	struct rename_filter *filter = (struct rename_filter *)job;

	if (!(filter->program = filter->loaded))
		give_up(filter, "the BPF program does not load; see `hindcast doctor`");
}

struct rename_filter *rename_filter_new(struct hc_tracker *tracker, struct worker *worker,
					struct shares *counts, struct hc_error *error)
{
	struct rename_filter *filter = malloc(sizeof(*filter));

	if (filter)
		*filter = (struct rename_filter){
			{ .run = load, .finish = finish_loading }, tracker, worker, .counts = counts
		};
	else
		error_memory(error);
	return filter;
}

void rename_filter_free(struct rename_filter *filter)
{
	if (!filter)
		return;
	rename_filter_bpf__destroy(filter->loaded);
	hc_events_free(filter->events);
	if (filter->output)
		event_unref(filter->output);
	free(filter);
}

static struct hc_event *own_event_of(const struct hc_tracker *tracker)
{
	return hc_events_at(tracker->events, 0);
}

static int open_events(struct rename_filter *filter, struct hc_error *error)
{
	struct perf_event_attr nameless = own_event_of(filter->tracker)->attr;
	struct perf_event_attr output = { .size = sizeof(output),
					  .type = PERF_TYPE_SOFTWARE,
					  .config = PERF_COUNT_SW_BPF_OUTPUT,
					  .sample_period = 1,
					  .sample_type = PERF_SAMPLE_RAW };
	struct hc_map_options rings = { .size = sizeof(rings),
					.pages = allowance_fit_ring(TRACKER_RING_SIZE) /
						 (size_t)getpagesize() };

	nameless.comm = nameless.comm_exec = 0;
	if (!(filter->events = hc_events_new(error)) ||
	    !hc_events_add(filter->events, &nameless, "dummy", error) ||
	    !hc_events_add(filter->events, &output, "bpf-output", error) ||
	    hc_events_open(filter->events, NULL, error) < 0 ||
	    hc_events_map(filter->events, &rings, error) < 0)
		return -1;
	if (filter->output)
		event_unref(filter->output);
	filter->output = event_ref(hc_events_at(filter->events, 1));
	array_for_each(open, &filter->output->descriptors)
		if (bpf_map_update_elem(bpf_map__fd(filter->program->maps.outputs),
					&filter->events->cpus.items[open->cpu_index],
					&open->descriptor, BPF_ANY) < 0)
			return error_system(error, "BPF cannot write to a ring");
	return hc_stream_add(filter->tracker->stream, filter->events, error);
}

/* A CPU that comes online meanwhile has only the tracker's event, which is enabled there. */
static int begin_storm(struct rename_filter *filter, struct hc_error *error)
{
	if (open_events(filter, error) < 0 || hc_events_enable(filter->events, error) < 0)
		return -1;
	if (rename_filter_bpf__attach(filter->program) < 0)
		return error_system(error, "cannot attach the BPF program");
	return event_set_enabled(own_event_of(filter->tracker), false, error);
}

static void end_storm(struct rename_filter *filter)
{
	event_set_enabled(own_event_of(filter->tracker), true, NULL);
	rename_filter_bpf__detach(filter->program);
	hc_events_free(TAKE(filter->events));
}

static void apply_name(struct rename_filter *filter, const struct rename_record *rename)
{
	static const struct perf_event_header header = { .type = PERF_RECORD_COMM };

	tracker_apply(filter->tracker,
		      &(struct hc_record){ HC_RECORD_COMM, -1, rename->pid, rename->tid,
					   rename->time, .header = &header,
					   .comm = { rename->name, rename->kind == RENAME_EXEC } });
}

static void take_output(struct rename_filter *filter, const struct hc_sample *sample)
{
	struct hc_tasks *tasks = filter->tracker->tasks;
	struct rename_record rename;

	if (sample->payload_size < sizeof(rename))
		return;
	memcpy(&rename, sample->payload, sizeof(rename));

	struct hc_task *task = tasks_lookup(tasks, rename.tid, rename.time);

	if (rename.kind != RENAME_SKIPPING)
		apply_name(filter, &rename);
	else if (task)
		task_add_name(task, &tasks->pool, rename.time - 1, "", NAME_UNKNOWN);
}

static bool is_echo(const struct hc_tasks *tasks, const struct hc_record *record)
{
	const struct hc_task *task = tasks_lookup(tasks, record->tid, record->time);

	if (!task || task->pid != record->pid || task->end != HC_TASK_ALIVE)
		return false;
	if (record->kind == HC_RECORD_FORK)
		return !task->rough_start && record->time - task->start < ECHO_NS;

	const struct task_name *last = task->names.count ? array_last(&task->names) : NULL;

	return record->kind == HC_RECORD_COMM && last && record->time - last->time < ECHO_NS &&
	       last->origin == (record->comm.exec ? NAME_EXEC : NAME_RENAMED) &&
	       strcmp(last->text, record->comm.name) == 0 &&
	       !(record->comm.exec && task_program_at(task, record->time)->space->entries.count);
}

bool rename_filter_screen(struct rename_filter *filter, const struct hc_record *record)
{
	if (!filter || !record)
		return false;
	if (record->kind == HC_RECORD_SAMPLE && record->event == filter->output) {
		take_output(filter, &record->sample);
		return true;
	}
	filter->renames += record->kind == HC_RECORD_COMM && !record->comm.exec;
	return record->time <= filter->switched && is_echo(filter->tracker->tasks, record);
}

static void take_skipped(struct rename_filter *filter, uint64_t now)
{
	struct hc_tracker *tracker = filter->tracker;
	struct rename_record renames[BATCH];
	__s32 tids[BATCH];
	__u32 place;

	for (void *from = NULL;; from = &place) {
		__u32 count = BATCH;
		int result =
			bpf_map_lookup_and_delete_batch(bpf_map__fd(filter->program->maps.skipped),
							from, &place, tids, renames, &count, NULL);

		if (result < 0 && errno != ENOENT)
			return;
		for (const struct rename_record *last = renames; last < renames + count; last++) {
			const struct hc_task *task =
				tasks_lookup(tracker->tasks, last->tid, last->time);

			if (task)
				apply_name(filter, last);
			shares_add(filter->counts, service_of_task(tracker->cgroups, task),
				   last->count - 1);
			filter->stormy = now;
		}
		if (result < 0)
			return;
	}
}

/* A kernel that can preempt the program does not run it for others on that CPU meanwhile. */
static void report_misses(struct rename_filter *filter, uint64_t now)
{
	struct bpf_prog_info info = { 0 };

	bpf_obj_get_info_by_fd(bpf_program__fd(filter->program->progs.on_rename), &info,
			       &(__u32){ sizeof(info) });
	if (info.recursion_misses <= filter->misses)
		return;
	tracker_apply(filter->tracker,
		      &(struct hc_record){ HC_RECORD_LOSS, -1, -1, -1, now,
					   .loss = { HC_LOSS_RING_FULL,
						     info.recursion_misses - filter->misses,
						     filter->window_began } });
	filter->misses = info.recursion_misses;
}

static void review_storm(struct rename_filter *filter, uint64_t now)
{
	if (now > filter->stormy + CALM_NS) {
		end_storm(filter);
		filter->switched = clock_monotonic();
	}
	take_skipped(filter, now);
	report_misses(filter, now);
}

static void meet_storm(struct rename_filter *filter, uint64_t now)
{
	struct hc_error error;

	filter->stormy = now;
	if (!procfs_has_host_pids()) {
		give_up(filter, "BPF sees the host's pids, and we do not");
	} else if (!filter->has_asked) {
		filter->has_asked = worker_submit(filter->worker, &filter->loading);
	} else if (filter->program) {
		if (begin_storm(filter, &error) < 0) {
			end_storm(filter);
			give_up(filter, error.message);
		}
		filter->switched = clock_monotonic();
	}
}

void rename_filter_update(struct rename_filter *filter, uint64_t now)
{
	if (!filter || filter->has_failed)
		return;
	if (!filter->events && filter->renames >= STORM_RENAMES)
		meet_storm(filter, now);
	if (now < filter->window_began + RENAME_WINDOW_NS)
		return;
	if (filter->events)
		review_storm(filter, now);
	filter->window_began = now;
	filter->renames = 0;
}

bool rename_filter_take_warning(struct rename_filter *filter, struct hc_error *warning)
{
	if (!filter || !filter->warning.code)
		return false;
	*warning = filter->warning;
	filter->warning.code = 0;
	return true;
}
