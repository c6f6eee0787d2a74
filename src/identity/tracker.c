#include "identity/tracker.h"

#include "capture/events.h"
#include "capture/options.h"
#include "capture/stream.h"
#include "host/limits.h"
#include "host/namespaces.h"

/* A host that keeps losing records is not helped by reading /proc without pause. */
#define PROC_SCAN_INTERVAL (500 * MILLISECOND)

static int add_side_band(struct hc_tracker *tracker, bool own_threads, struct hc_error *error)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1, /* it samples nothing, and this takes fewer privileges */
		.exclude_hv = 1,
		.inherit = own_threads,
		.task = 1,
		.comm = 1,
		.comm_exec = 1,
		.mmap = 1,
		.mmap2 = 1,
		.cgroup = 1,
		.ksymbol = tracker->options.kernel_symbols,
	};

	if (tracker->options.connect_names) {
		attr.config = PERF_COUNT_SW_BPF_OUTPUT;
		attr.sample_period = 1;
		attr.sample_type = PERF_SAMPLE_RAW;
		attr.comm = attr.comm_exec = 0;
	}
	return hc_events_add(tracker->events, &attr, "dummy", error) ? 0 : -1;
}

static int connect_names(const struct hc_tracker *tracker, struct hc_error *error)
{
	const struct tracker_options *options = &tracker->options;

	return options->connect_names
		       ? options->connect_names(tracker->events, options->context, error)
		       : 0;
}

/* No record but a sample gives a task's cgroup, so sample every task as it execs and exits. */
static bool add_placement(struct hc_events *events)
{
	size_t first = events->list.count;

	if (hc_events_parse(events, "sched:sched_process_exec,sched:sched_process_exit", NULL) < 0)
		return false;
	for (size_t index = first; index < events->list.count; index++)
		events->list.items[index]->attr.sample_type = PERF_SAMPLE_CGROUP;
	return true;
}

static int open_events(struct hc_tracker *tracker, struct hc_error *error)
{
	size_t pages = allowance_fit_ring(TRACKER_RING_SIZE) / (size_t)getpagesize();
	struct hc_map_options rings = { .size = sizeof(rings),
					.pages = tracker->options.pages ?: pages };
	struct hc_target target;

	if (options_copy(&target, sizeof(target), tracker->options.target, error) < 0 ||
	    add_side_band(tracker, target.thread_count > 0, error) < 0)
		return -1;
	target.size = sizeof(target);
	cpu_watch_start(&tracker->cpus, target.thread_count > 0);
	tracker->places_tasks = tracker->options.place_tasks && add_placement(tracker->events) &&
				hc_events_open(tracker->events, &target, NULL) == 0;
	if (!tracker->places_tasks) {
		events_truncate(tracker->events, 1);
		if (hc_events_open(tracker->events, &target, error) < 0)
			return -1;
	}
	if (hc_events_map(tracker->events, &rings, error) < 0 ||
	    hc_stream_add(tracker->stream, tracker->events, error) < 0 ||
	    connect_names(tracker, error) < 0)
		return -1;
	return hc_events_enable(tracker->events, error);
}

static int apply_record(struct hc_tracker *tracker, const struct hc_record *record,
			struct hc_error *error)
{
	if (record->kind == HC_RECORD_LOSS && record->loss.cause == HC_LOSS_RING_FULL)
		tracker->tasks->last_loss = MAX(tracker->tasks->last_loss, record->time);
	if (tracker->options.screen && tracker->options.screen(record, tracker->options.context))
		return 0;
	if (hc_tasks_apply(tracker->tasks, record, error) < 0 ||
	    hc_cgroups_apply(tracker->cgroups, record, error) < 0)
		return -1;
	if (tracker->options.observe)
		tracker->options.observe(record, tracker->options.context);
	return 0;
}

void tracker_apply(struct hc_tracker *tracker, const struct hc_record *record)
{
	apply_record(tracker, record, &tracker->failure);
}

static void drain(void *context)
{
	struct hc_tracker *tracker = context;

	/* An observer may look a task up, and miss. */
	if (tracker->draining || stream_catch_up(tracker->stream, &tracker->failure) < 0)
		return;
	tracker->draining = true;
	for (const struct hc_record *record; (record = hc_stream_next(tracker->stream));)
		tracker_apply(tracker, record);
	if (tracker->options.screen)
		tracker->options.screen(NULL, tracker->options.context);
	tracker->tasks->newest = hc_stream_time(tracker->stream);
	tracker->draining = false;
}

int tracker_drain(struct hc_tracker *tracker, struct hc_error *error)
{
	drain(tracker);

	int code = tracker->failure.code;

	tracker->failure.code = 0;
	return code ? error_set(error, code, "%s", tracker->failure.message) : 0;
}

int tracker_apply_proc_scan(struct hc_tracker *tracker, const struct proc_scan *scan,
			    struct hc_error *error)
{
	if (tracker_drain(tracker, error) < 0)
		return -1;
	tracker->scanned_at = scan->began;
	return proc_scan_apply(scan, tracker->tasks, tracker->cgroups, error);
}

static int proc_scan_now(struct hc_tracker *tracker, struct hc_error *error)
{
	CLEANUP(proc_scan_free) struct proc_scan scan = { 0 };

	if (proc_scan_take(&scan, PROCFS_ROOT, &tracker->layout, error) < 0)
		return -1;
	return tracker_apply_proc_scan(tracker, &scan, error);
}

/* Records flow before /proc is read, so that no task falls between the two. */
static int start(struct hc_tracker *tracker, struct hc_error *error)
{
	CLEANUP(proc_scan_free) struct proc_scan scan = { 0 };

	if (namespaces_check(error) < 0 || !(tracker->tasks = hc_tasks_new(error)) ||
	    !(tracker->cgroups = hc_cgroups_new(error)) ||
	    !(tracker->events = hc_events_new(error)) ||
	    !(tracker->stream = hc_stream_new(NULL, error)) ||
	    cgroup_layout_read(PROCFS_ROOT, &tracker->layout, error) < 0 ||
	    open_events(tracker, error) < 0 ||
	    proc_scan_take(&scan, PROCFS_ROOT, &tracker->layout, error) < 0)
		return -1;
	/* The kernel gives the idle task's id to every task outside our namespace. */
	if (!procfs_has_host_pids())
		tasks_lookup(tracker->tasks, 0, 0)->names.count = 0;
	tracker->cgroups->walks_only = tracker->layout.sampled.is_namespaced;
	tracker->tasks->drain = tracker->cgroups->drain = drain;
	tracker->tasks->drain_context = tracker->cgroups->drain_context = tracker;
	tracker->scanned_at = scan.began;
	/* The records wait for the first drain: a fork needs its parent to be known. */
	return proc_scan_apply(&scan, tracker->tasks, tracker->cgroups, error);
}

struct hc_tracker *tracker_new(const struct tracker_options *options, struct hc_error *error)
{
	struct hc_tracker *tracker = allocate(sizeof(*tracker), error);

	if (!tracker)
		return NULL;
	tracker->options = *options;
	if (start(tracker, error) < 0) {
		hc_tracker_free(tracker);
		return NULL;
	}
	return tracker;
}

struct hc_tracker *hc_tracker_new(const struct hc_target *target, struct hc_error *error)
{
	return tracker_new(&(struct tracker_options){ .target = target }, error);
}

void hc_tracker_free(struct hc_tracker *tracker)
{
	if (!tracker)
		return;
	if (tracker->tasks)
		tracker->tasks->drain = NULL; /* others may still hold the table */
	hc_events_free(tracker->events);
	hc_stream_free(tracker->stream);
	cpu_watch_free(&tracker->cpus);
	hc_cgroups_free(tracker->cgroups);
	hc_tasks_unref(tracker->tasks);
	free(tracker);
}

bool tracker_follow_cpus(struct hc_tracker *tracker, struct hc_error *trouble)
{
	struct cpu_watch *cpus = &tracker->cpus;

	if (!cpu_watch_tick(cpus))
		return false;
	if (cpu_watch_extend(cpus, tracker->events, tracker->stream, trouble) < 0)
		cpus->missed = MAX(cpus->missed, 1);
	if (cpus->missed) {
		connect_names(tracker, trouble);
		tracker->tasks->last_loss = clock_monotonic();
	}
	return true;
}

bool tracker_is_exec_sample(const struct hc_tracker *tracker, const struct hc_record *record)
{
	return record->kind == HC_RECORD_SAMPLE &&
	       record->event == hc_events_at(tracker->events, 1);
}

bool tracker_needs_proc_scan(const struct hc_tracker *tracker)
{
	return tracker->tasks->last_loss > tracker->scanned_at ||
	       cgroups_want_walk(tracker->cgroups);
}

uint64_t tracker_next_proc_scan(const struct hc_tracker *tracker)
{
	return tracker->scanned_at + MAX((uint64_t)PROC_SCAN_INTERVAL, tracker->proc_scan_rest_ns);
}

bool tracker_wants_proc_scan(const struct hc_tracker *tracker)
{
	return tracker_needs_proc_scan(tracker) &&
	       clock_monotonic() > tracker_next_proc_scan(tracker);
}

void tracker_collect(struct hc_tracker *tracker)
{
	tasks_collect(tracker->tasks);

	uint64_t horizon = tracker->tasks->pool.horizon;

	cgroups_collect(tracker->cgroups, horizon - MIN(horizon, TASK_EXIT_GRACE));
}

int hc_tracker_update(struct hc_tracker *tracker, struct hc_error *error)
{
	tracker_collect(tracker);
	tracker_follow_cpus(tracker, NULL);
	if (tracker_drain(tracker, error) < 0)
		return -1;
	return tracker_wants_proc_scan(tracker) ? proc_scan_now(tracker, error) : 0;
}

struct hc_tasks *hc_tracker_tasks(const struct hc_tracker *tracker)
{
	return tracker->tasks;
}

struct hc_cgroups *hc_tracker_cgroups(const struct hc_tracker *tracker)
{
	return tracker->cgroups;
}

uint64_t tracker_shown_cgroup(const struct hc_tracker *tracker, const struct hc_task *task,
			      uint64_t sampled)
{
	if (sampled == CGROUP_ROOT_ID && cgroup_layout_is_split(&tracker->layout) && task &&
	    task->unified_place.cgroup)
		return task->unified_place.cgroup;
	return sampled;
}
