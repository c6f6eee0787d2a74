/* Waits, made by hand, for the chunks of a recording. Times are in seconds after EPOCH. */
#pragma once

#include "unit/scan/recording.h"

static inline uint64_t microseconds(double seconds)
{
	return (uint64_t)(seconds * 1e6 + 0.5);
}

/* A chunk that is one period, which is its row 1. */
static inline struct chunk *add_period(struct recording *recording, double since, double until)
{
	struct chunk *chunk = add_chunk(recording, since, until);

	chunk_add(chunk, wait_periods, chunk->since, chunk->until, 1000);
	return chunk;
}

static inline uint32_t add_thread(struct chunk *chunk, int32_t tid, const char *comm,
				  const char *cgroup)
{
	chunk_string name = chunk_add_string(chunk, comm);

	return chunk_add(chunk, threads, tid, tid, name, name, add_cgroup(chunk, cgroup), 0);
}

#define LOCK_STACK "main;flock;__do_sys_flock!;locks_lock_inode_wait!"
