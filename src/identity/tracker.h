/* The inside of the tracker, for recorders that may not block while they drain. */
#pragma once

#include <hindcast/stream.h>
#include <hindcast/tracker.h>

#include "capture/cpu_watch.h"
#include "identity/proc_scan.h"

/* Unless the options give another, or less may be locked. */
#define TRACKER_RING_SIZE ((size_t)512 * 1024)

struct tracker_options {
	const struct hc_target *target; /* NULL for the whole host */
	size_t pages;                   /* of each ring, or 0 */
	bool place_tasks; /* learn each task's cgroup at its exec and exit, where tracepoints allow
			   */
	bool kernel_symbols; /* have `observe` hear of PERF_RECORD_KSYMBOL too */
	/*
	 * Unless it is NULL, perf reports no names, and the first of the events is one that a BPF
	 * program can write them to, for `screen` to read. Called whenever that has been opened.
	 */
	int (*connect_names)(const struct hc_events *events, void *context, struct hc_error *error);
	/*
	 * Sees each record first, and returns true if it has dealt with it, so that nothing else
	 * does. It gets NULL at the end of a drain. May be NULL.
	 */
	bool (*screen)(const struct hc_record *record, void *context);
	/* Hears of each record after the tables have. May be NULL. */
	void (*observe)(const struct hc_record *record, void *context);
	void *context;
};

struct hc_tracker {
	struct hc_tasks *tasks;
	struct hc_cgroups *cgroups;
	struct cgroup_layout layout;
	struct hc_events *events;
	struct hc_stream *stream;
	struct cpu_watch cpus;
	struct tracker_options options;
	bool places_tasks;
	bool draining;
	uint64_t scanned_at;        /* when the last scan began */
	uint64_t proc_scan_rest_ns; /* how long its taker wants to go without another */
	struct hc_error failure;    /* of a drain that a lookup began; the next one reports it */
};

/* The tables are seeded when this returns. */
struct hc_tracker *tracker_new(const struct tracker_options *options, struct hc_error *error);

/* Applies the pending records. Never blocks, and frees nothing. */
int tracker_drain(struct hc_tracker *tracker, struct hc_error *error);

/* Applies a record from elsewhere as one of its own. The next drain reports a failure. */
void tracker_apply(struct hc_tracker *tracker, const struct hc_record *record);

/*
 * Every so often, extends its rings to the CPUs that have come online, and returns true. `cpus`
 * then says what was missed, and serves for the caller's own events too. `trouble` hears why a CPU
 * stays unwatched.
 */
bool tracker_follow_cpus(struct hc_tracker *tracker, struct hc_error *trouble);

/* Whether a record that `observe` hears of is the sample that places a task at its exec. */
bool tracker_is_exec_sample(const struct hc_tracker *tracker, const struct hc_record *record);

/* Frees the tasks and cgroups that no consumer needs. */
void tracker_collect(struct hc_tracker *tracker);

/* Whether records were lost, or much may have been removed, since the last scan. */
bool tracker_needs_proc_scan(const struct hc_tracker *tracker);

/* The earliest time for the next. */
uint64_t tracker_next_proc_scan(const struct hc_tracker *tracker);

/* Whether it needs one, and the last is long enough ago. */
bool tracker_wants_proc_scan(const struct hc_tracker *tracker);

int tracker_apply_proc_scan(struct hc_tracker *tracker, const struct proc_scan *scan,
			    struct hc_error *error);

/*
 * The key of the cgroup to show for a task in the cgroup `sampled`. Where the layout is split, most
 * tasks sit at the root of the perf_event hierarchy, and their version 2 cgroup says more.
 */
uint64_t tracker_shown_cgroup(const struct hc_tracker *tracker, const struct hc_task *task,
			      uint64_t sampled);
