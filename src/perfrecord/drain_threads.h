/*
 * Threads that move forward rings to a file together, the caller's being the first. They work only
 * within drain_threads_drain(), so at any other time the rings and the file are the caller's alone.
 */
#pragma once

#include "perfrecord/record_file.h"

struct drain_threads;

/* Starts `threads` - 1 threads. `zstd_level` is that of the files. */
struct drain_threads *drain_threads_new(size_t threads, int zstd_level, struct hc_error *error);
void drain_threads_free(struct drain_threads *drain);

/*
 * Empties the forward rings that hold `least` bytes or more into the file, and adds to its counts.
 * `copy`, unless NULL, gets the records too. Returns whether there were any, or -1.
 */
int drain_threads_drain(struct drain_threads *drain, const struct hc_events *events, uint64_t least,
			struct record_file *file, struct buffer *copy, struct hc_error *error);
