/* waits.bpf.c in the kernel, and its maps. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "collect/waits/waits_abi.h"
#include "host/kernel_ranges.h"

struct wait_probes;

struct wait_options {
	uint64_t threshold_ns;
	uint64_t anchor; /* the id of the cgroup that holds the scope, where perf_event is */
	bool perf_event_on_v1;
	bool layout_is_split;
	struct kernel_ranges kernel_ranges;
	uint32_t thread_limit; /* a power of two, which sizes the ring too; 0 for the default */
};

typedef void wait_report_reader(const struct wait_report *report, void *context);
typedef void wait_sum_reader(const struct wait_sum_key *key, const struct wait_sum *sum,
			     void *context);
typedef void wait_overflow_reader(uint64_t service, enum wait_overflow which, uint64_t count,
				  void *context);

/* The hooks are running when this returns. */
struct wait_probes *wait_probes_start(const struct wait_options *options, wait_report_reader *read,
				      void *context, struct hc_error *error);
void wait_probes_free(struct wait_probes *probes);

void wait_probes_set_anchor(struct wait_probes *probes, uint64_t anchor);

/* Both are keys of the cgroup table. Threads follow at their first switch in a period. */
void wait_probes_set_service(struct wait_probes *probes, uint64_t cgroup, uint64_t service);

/* When the open period began. */
uint64_t wait_probes_period(const struct wait_probes *probes);

/* Begins the next period at about `now`, and returns its start. */
uint64_t wait_probes_turn(struct wait_probes *probes, uint64_t now);

/* Says that the last period has been entered for every thread, so that reports can be short. */
void wait_probes_mark_settled(struct wait_probes *probes);

/* Gives the reports so far to their reader. */
void wait_probes_drain(struct wait_probes *probes);

/* Polling it ends once many reports have gathered, or at once if there is any. */
int wait_probes_descriptor(const struct wait_probes *probes);

/* Gives the sums of a period that is over to `read`, and removes them. */
void wait_probes_take_sums(struct wait_probes *probes, uint64_t period, wait_sum_reader *read,
			   void *context);

/* Each returns false if there is no such entry. */
bool wait_probes_read_thread(struct wait_probes *probes, uint64_t task, struct wait_thread *thread);
bool wait_probes_read_stack(struct wait_probes *probes, uint64_t key, struct wait_addresses *stack);
bool wait_probes_read_log(struct wait_probes *probes, uint32_t cpu, struct wait_log *log);

/* Holds a thread that seems to be running or waiting for a CPU against the scheduler's state. */
enum missed_switch wait_probes_check(struct wait_probes *probes, uint64_t task,
				     const struct wait_thread *thread);

/* Gives `read` what has not fitted since the last call. The service is 0 if it is unknown. */
void wait_probes_take_overflows(struct wait_probes *probes, wait_overflow_reader *read,
				void *context);

/* False if no service can be at its share of the threads. */
bool wait_probes_threads_are_scarce(const struct wait_probes *probes);

/* It only ever grows. */
uint64_t wait_probes_unseen_moves(const struct wait_probes *probes);

/*
 * Visits every task, and appends to `tasks` the 64-bit keys of those that it learnt of, or of
 * `all` in the scope. It may block, and may run on another thread.
 */
int wait_probes_scan(struct wait_probes *probes, bool all, struct buffer *tasks,
		     struct hc_error *error);
