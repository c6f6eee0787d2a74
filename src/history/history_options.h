/* What history is told at its start, and what it tells back while it runs. */
#pragma once

#include "monitor/rules.h"
#include "sampling/sampler.h"
#include "store/write_queue.h"

#define HISTORY_MIN_CPU_BUDGET 0.01
#define HISTORY_MIN_SIZE STORE_MIN_SIZE
#define HISTORY_MIN_AGE STORE_MIN_AGE
#define HISTORY_MIN_WAIT_THRESHOLD (10 * MICROSECOND)

/* How the writing of history is going. */
struct storage_state {
	uint64_t max_size;       /* in force */
	uint64_t complete_until; /* monotonic: no row from before this is still to be stored */
	struct unwritten unwritten;
	struct hc_error failure; /* its code is 0 while blocks reach the disk */
};

struct history_options {
	const char *directory; /* of the store; made if missing */
	const char *path;      /* the same, as messages name it */
	const char *tables;    /* the directory for those of large binaries, or NULL */
	const char *cgroup;    /* a path or glob */
	const char *event;
	uint64_t frequency;
	bool frame_pointers_only; /* or else stacks are copied and unwound */
	bool waits;
	int64_t wait_threshold_ns; /* shorter waits keep no stack */
	uint64_t max_size;
	int64_t max_age_ns;
	double cpu_budget; /* where 1 is a whole CPU; 0 for the default */
	/* The CPU time of this process and of its children, living and ended. */
	uint64_t (*measure_cpu_ns)(void);
	monitor_rules monitors; /* borrowed until history_start() returns */
	const char *resctrl;    /* where it is mounted; NULL for the usual place */
	/* Hears of what an operator should know but does not stop the recording. */
	void (*notify)(const char *message, void *context);
	/* Hears of the state at the start, and whenever it changes. */
	void (*publish)(const struct storage_state *state, void *context);
	void *context;
};
