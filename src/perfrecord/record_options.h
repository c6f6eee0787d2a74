/* The options of `perf record`. docs/reference/record.md lists what each option does here. */
#pragma once

#include <time.h>

#include "capture/events.h"

enum rotation_cause {
	ROTATE_NEVER,
	ROTATE_ON_SIGNAL,
	ROTATE_BY_SIZE,
	ROTATE_BY_TIME,
};

struct rotation {
	enum rotation_cause cause;
	uint64_t every;     /* bytes or nanoseconds */
	uint64_t max_files; /* or 0 */
	bool stamp_last;    /* name the last file like a rotated one, even if it is the only one */
};

/* Whom to watch, as it was written. */
struct record_scope {
	bool all_cpus;
	const char *cpus;
	const char *processes;
	const char *threads;
	const char *user;
	bool no_inherit;
};

/* What each sample holds and how often one is taken, unless an event's terms say otherwise. */
struct record_sampling {
	uint64_t frequency;
	uint64_t period;
	uint64_t fields; /* PERF_SAMPLE_* */
	const char *call_graph;
	clockid_t clock;
	bool strict_frequency;
	bool overwrite;
	bool user_only;
	bool kernel_only;
	bool user_chains_only;
	bool kernel_chains_only;
	bool unbuffered;
};

/* The records besides samples. */
struct record_side_band {
	bool namespaces;
	bool switches;
	bool build_ids;
	bool no_bpf;
	bool existing_tasks_last;
};

#define START_DISABLED (-1)

/* The strings are borrowed from argv. */
struct record_options {
	char **words;   /* all of argv */
	char **command; /* to run, or NULL */
	struct hc_events *events;
	struct hc_events *triggers; /* a hit rotates the output */
	struct record_scope scope;
	struct record_sampling sampling;
	struct record_side_band side_band;
	struct rotation rotation;
	const char *output; /* NULL if not given */
	const char *control;
	uint64_t pages;       /* of each ring; 0 if not given */
	uint64_t max_size;    /* or 0 */
	uint64_t least_flush; /* bytes */
	uint64_t threads;     /* the most that drain the rings; 0 if not given */
	int64_t delay_ms;     /* or START_DISABLED */
	int zstd_level;
	bool excludes_self; /* by a filter on the id of our first thread */
	bool quiet;
	bool verbose;
	bool dry_run;
	bool help; /* nothing after it was read */

	size_t latest_events; /* where those of the latest -e begin */
	size_t placed_events; /* how many -G has dealt with */
};

void record_options_free(struct record_options *options);

/* Whether every task on some CPUs is watched, as opposed to chosen tasks. */
bool record_watches_cpus(const struct record_options *options);

/* Whether any event does. To unwind those, perf must see the mappings of data too. */
bool record_copies_stacks(const struct record_options *options);

/* Whether any event writes to rings of that direction. */
bool record_has_rings(const struct record_options *options, bool backward);
