/*
 * Summing chunks by the minute or the hour. A summary keeps samples by process, thread name and
 * leaf function; readings; and the tables that the schema says to keep, such as losses and marks.
 * It drops callers, thread ids, CPUs, tasks and waits.
 */
#pragma once

#include "chunk/chunk.h"

struct summary;

/* Passes chunks to `put` as they fill. Steps begin at multiples of `step_ns`. NULL if no memory. */
struct summary *summary_new(int64_t step_ns, chunk_visitor *put, void *context);
void summary_free(struct summary *summary);

/* A chunk_visitor, whose context is the summary. Give it one unbroken recording, in order. */
int summary_add(const struct chunk *chunk, void *context, struct hc_error *error);

/* Passes on what it still holds. */
int summary_flush(struct summary *summary, struct hc_error *error);
