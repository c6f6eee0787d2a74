/* How finely a file of the store tells what happened. Each grain is summed from the one before. */
#pragma once

#include "base/clock.h"
#include "chunk/chunk.h"

enum grain {
	GRAIN_SAMPLES,
	GRAIN_MINUTES,
	GRAIN_HOURS,
	GRAIN_COUNT
};

static inline int64_t grain_step_ns(enum grain grain)
{
	return grain == GRAIN_HOURS ? HOUR : grain == GRAIN_MINUTES ? MINUTE : 1;
}

/* The flags of a chunk of sums over this step, or none if the step is 0. */
static inline uint32_t chunk_flags_of_sums(int64_t step_ns)
{
	return step_ns ? CHUNK_SUMMARY | (step_ns == HOUR ? CHUNK_HOURS : CHUNK_MINUTES) : 0;
}

static inline enum grain grain_of_chunk_flags(uint32_t flags)
{
	if (flags & CHUNK_HOURS)
		return GRAIN_HOURS;
	return flags & CHUNK_MINUTES ? GRAIN_MINUTES : GRAIN_SAMPLES;
}
