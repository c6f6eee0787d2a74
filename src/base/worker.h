/*
 * A thread for work that may block, so that the thread which drains the rings never does. A job
 * carries its own input and output, and shares nothing else with its owner while it runs.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct worker;

/* The first member of the caller's own struct. */
struct job {
	void (*run)(struct job *job);    /* on the worker's thread, in order of submission */
	void (*finish)(struct job *job); /* on the owner's, to take the result; may be NULL */
	bool ran;                        /* false in finish() if the job was abandoned */
	uint64_t cpu_ns;                 /* that run() took */
	struct job *next;
};

/* At most `capacity` jobs are held at once. The thread is called `name` and takes no signals. */
struct worker *worker_new(const char *name, size_t capacity, struct hc_error *error);

/* Waits for the running job, abandons those not begun, and finishes them all. */
void worker_free(struct worker *worker);

/*
 * The same, but after a second it gives up on the running job and returns false. Nothing that this
 * job uses may then be freed, so this is for a process that is about to exit.
 */
bool worker_free_unless_stuck(struct worker *worker);

/* False when the worker is full; the job is then still the caller's. */
bool worker_submit(struct worker *worker, struct job *job);

/* Finishes the jobs that have run. Never blocks. */
void worker_collect(struct worker *worker);

/* Waits until every job has run, and finishes them. */
void worker_flush(struct worker *worker);

/* How many jobs have been submitted and not finished. */
size_t worker_held(const struct worker *worker);

/* The job that has been running for `duration_ns` or more, or NULL. */
const struct job *worker_slow_job(struct worker *worker, uint64_t duration_ns);

/* Gives back the jobs that have not begun, linked by `next`. */
struct job *worker_recall(struct worker *worker);
