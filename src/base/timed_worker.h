/*
 * A worker for jobs that may never return, as on a filesystem that hangs. A job that takes too long
 * is set aside with its thread, and a new thread does the others. So jobs may finish in any order.
 */
#pragma once

#include "base/worker.h"

enum {
	TIMED_WORKER_MOST_ASIDE = 8, /* after that, a job that hangs does hold up the others */
	TIMED_WORKER_MOST_BEHIND = 16,
};

struct timed_worker_options {
	const char *name; /* borrowed */
	size_t capacity;
	uint64_t patience_ns;
	/* What a job depends on. Once two with the same are aside, more wait behind them. */
	uint64_t (*resource_of)(const struct job *job);
};

struct timed_worker *timed_worker_new(const struct timed_worker_options *options,
				      struct hc_error *error);

/* As worker_free_unless_stuck(), for each thread. */
bool timed_worker_free(struct timed_worker *timed);

/* False when there is no room; the job is then still the caller's. */
bool timed_worker_submit(struct timed_worker *timed, struct job *job);

/* Finishes the jobs that have run, and any that lost their place in a change of threads. */
void timed_worker_collect(struct timed_worker *timed);

/* A job that has been aside for `duration_ns` and was not returned before, or NULL. Borrowed. */
const struct job *timed_worker_take_stuck(struct timed_worker *timed, uint64_t duration_ns);
