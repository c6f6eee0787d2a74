/*
 * A thread for work that may block, so that the thread which drains the rings never does. A job
 * carries its own input and output, and shares nothing else with its owner while it runs.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct worker;

/* The first member of the caller's own struct. */
struct job {
	void (*run)(struct job *job);    /* on the worker's thread, in order of submission */
	void (*finish)(struct job *job); /* on the owner's; takes the result and frees the job */
	bool ran;                        /* false in finish() if the job was abandoned */
	struct job *next;
};

/* At most `capacity` jobs are held at once. The thread is called `name` and takes no signals. */
struct worker *worker_new(const char *name, size_t capacity, struct hc_error *error);

/* Waits for the running job, abandons those not begun, and finishes them all. */
void worker_free(struct worker *worker);

/* False when the worker is full; the job is then still the caller's. */
bool worker_submit(struct worker *worker, struct job *job);

/* Finishes the jobs that have run. Never blocks. */
void worker_collect(struct worker *worker);

/* Waits until every job has run, and finishes them. */
void worker_flush(struct worker *worker);
