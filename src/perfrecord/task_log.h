/*
 * Remembers who the tasks were and what code they ran, for samples that will not be read until a
 * dump. Times are monotonic.
 */
#pragma once

#include "identity/proc_queries.h"
#include "perfrecord/record_target.h"
#include "resolve/stack.h"

/* How often task_log_update() must be called: a process may live for 50 ms. */
enum {
	TASK_LOG_TICK_MS = 20
};

struct task_log {
	const struct hc_events *events;
	struct symbolizer *symbolizer;
	struct hc_tracker *tracker;
	struct hc_consumer *consumer;
	struct worker *worker;
	struct proc_queries queries;
	struct stack_trace trace; /* of the sample last looked at */
	uint64_t refreshed;
	uint64_t lost_records; /* of tasks, since it began */
};

/*
 * Fills in a zeroed log, which must not move, and needs freeing even after a failure. Borrows
 * `events`. Call it before starting any thread.
 */
int task_log_start(struct task_log *task_log, const struct hc_events *events,
		   const struct record_target *target, struct hc_error *error);
void task_log_free(struct task_log *task_log);

/* Takes in what has happened. Never blocks, and frees no task. */
int task_log_update(struct task_log *task_log, struct hc_error *error);

/* Lets go of what ended before `horizon`. */
void task_log_forget(struct task_log *task_log, uint64_t horizon);

/*
 * Fills in `trace` for a sample, and has whatever it lacks captured. Returns false while that is
 * under way: looking again after an update may name more.
 */
bool task_log_look(struct task_log *task_log, const struct hc_record *sample);
