/*
 * Remembers who the tasks were and what code they ran, for samples that will not be read until a
 * dump. Times are monotonic.
 */
#pragma once

#include "identity/proc_queries.h"
#include "perfrecord/record_target.h"
#include "resolve/stack.h"

/* How often witness_update() must be called: a process may live for 50 ms. */
enum {
	WITNESS_TICK_MS = 20
};

struct witness {
	const struct hc_events *events;
	const struct record_target *target;
	struct symbolizer *symbolizer;
	struct hc_tracker *tracker;
	struct hc_consumer *consumer;
	struct worker *worker;
	struct inquiries inquiries;
	struct stack_trace trace; /* of the sample last looked at */
	uint64_t refreshed;
	uint64_t lost_records; /* of tasks, since it began */
};

/* Borrows both arguments. Call it before starting any thread. */
struct witness *witness_new(const struct hc_events *events, const struct record_target *target,
			    struct hc_error *error);
void witness_free(struct witness *witness);

/* Takes in what has happened. Never blocks, and frees no task. */
int witness_update(struct witness *witness, struct hc_error *error);

/* Lets go of what ended before `horizon`. */
void witness_forget(struct witness *witness, uint64_t horizon);

/*
 * Fills in `trace` for a sample, and has whatever it lacks captured. Returns false while that is
 * under way: looking again after an update may name more.
 */
bool witness_look(struct witness *witness, const struct hc_record *sample);
