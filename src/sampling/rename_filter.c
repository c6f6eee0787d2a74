#include "sampling/rename_filter.h"

#include <bpf/bpf.h>
#include <malloc.h>
#include <string.h>

#include "capture/events.h"
#include "identity/service.h"
#include "sampling/rename_filter_abi.h"

#include "bpf/rename_filter.skel.h"

enum {
	FLOOD_RENAMES = 4 * RENAMES_IN_A_WINDOW,
	BATCH = 256,
};

bool rename_filter_start(struct rename_filter *filter)
{
	libbpf_set_print(NULL);
	if (!procfs_has_host_pids()) {
		filter->unavailable = "BPF sees the host's pids, and we do not";
	} else if (!(filter->program = rename_filter_bpf__open_and_load()) ||
		   rename_filter_bpf__attach(filter->program) < 0) {
		filter->unavailable = "the BPF program does not load; see `hindcast doctor`";
		rename_filter_free(filter);
	}
	/* libbpf has just freed its copy of the kernel's types, which is megabytes. */
	malloc_trim(0);
	return filter->program;
}

void rename_filter_free(struct rename_filter *filter)
{
	rename_filter_bpf__destroy(TAKE(filter->program));
}

int rename_filter_connect(const struct rename_filter *filter, const struct hc_events *events,
			  struct hc_error *error)
{
	array_for_each(open, &hc_events_at(events, 0)->descriptors)
		if (bpf_map_update_elem(bpf_map__fd(filter->program->maps.outputs),
					&events->cpus.items[open->cpu_index], &open->descriptor,
					BPF_ANY) < 0)
			return error_system(error, "BPF cannot write thread names to a ring");
	return 0;
}

static void apply_name(struct hc_tracker *tracker, const struct rename_record *rename)
{
	static const struct perf_event_header header = { .type = PERF_RECORD_COMM };

	tracker_apply(tracker,
		      &(struct hc_record){ HC_RECORD_COMM, -1, rename->pid, rename->tid,
					   rename->time, .header = &header,
					   .comm = { rename->name, rename->kind == RENAME_EXEC } });
}

static void take_output(struct hc_tracker *tracker, const struct hc_sample *sample)
{
	struct hc_tasks *tasks = tracker->tasks;
	struct rename_record rename;

	if (sample->payload_size < sizeof(rename))
		return;
	memcpy(&rename, sample->payload, sizeof(rename));

	struct hc_task *task = tasks_lookup(tasks, rename.tid, rename.time);

	if (rename.kind != RENAME_SKIPPING)
		apply_name(tracker, &rename);
	else if (task)
		task_add_name(task, &tasks->pool, rename.time - 1, "", NAME_UNKNOWN);
}

bool rename_filter_screen(struct rename_filter *filter, struct hc_tracker *tracker,
			  const struct hc_record *record)
{
	filter->renames += record->kind == HC_RECORD_COMM && !record->comm.exec;
	if (record->kind != HC_RECORD_SAMPLE || record->event != hc_events_at(tracker->events, 0))
		return false;
	take_output(tracker, &record->sample);
	return true;
}

static int take_skipped(const struct rename_filter *filter, struct hc_tracker *tracker,
			struct shares *skipped, struct hc_error *error)
{
	struct rename_record renames[BATCH];
	__s32 tids[BATCH];
	__u32 place;

	for (void *from = NULL;; from = &place) {
		__u32 count = BATCH;
		int result =
			bpf_map_lookup_and_delete_batch(bpf_map__fd(filter->program->maps.skipped),
							from, &place, tids, renames, &count, NULL);

		if (result < 0 && errno != ENOENT)
			return 0;
		/* The forks of these threads may still be in a ring. */
		if (tracker_drain(tracker, error) < 0)
			return -1;
		for (const struct rename_record *last = renames; last < renames + count; last++) {
			const struct hc_task *task =
				tasks_lookup(tracker->tasks, last->tid, last->time);

			if (task)
				apply_name(tracker, last);
			shares_add(skipped, service_of_task(tracker->cgroups, task),
				   last->count - 1);
		}
		if (result < 0)
			return 0;
	}
}

/* A kernel that can preempt the program does not run it for others on that CPU meanwhile. */
static void report_misses(struct rename_filter *filter, struct hc_tracker *tracker, uint64_t now)
{
	struct bpf_prog_info info = { 0 };

	bpf_obj_get_info_by_fd(bpf_program__fd(filter->program->progs.on_rename), &info,
			       &(__u32){ sizeof(info) });
	if (info.recursion_misses <= filter->misses)
		return;
	tracker_apply(tracker,
		      &(struct hc_record){ HC_RECORD_LOSS, -1, -1, -1, now,
					   .loss = { HC_LOSS_RING_FULL,
						     info.recursion_misses - filter->misses,
						     filter->window_began } });
	filter->misses = info.recursion_misses;
}

int rename_filter_update(struct rename_filter *filter, struct hc_tracker *tracker,
			 struct shares *skipped, uint64_t now, struct hc_error *error)
{
	if (now < filter->window_began + RENAME_WINDOW_NS)
		return 0;
	if (filter->program)
		report_misses(filter, tracker, now);
	filter->window_began = now;
	filter->renames = 0;
	if (!filter->program ||
	    !__atomic_exchange_n(&filter->program->bss->has_skipped, 0, __ATOMIC_SEQ_CST))
		return 0;
	return take_skipped(filter, tracker, skipped, error);
}

bool rename_filter_take_warning(struct rename_filter *filter, struct hc_error *warning)
{
	if (!filter->unavailable || filter->renames < FLOOD_RENAMES)
		return false;
	error_set(warning, ENOTSUP,
		  "threads are renaming themselves very fast, which may cost others their task "
		  "records, and that cannot be filtered: %s",
		  TAKE(filter->unavailable));
	return true;
}
