/* How finely a file of the store tells what happened. Each is summed from the one before. */
#pragma once

#include "base/clock.h"
#include "chunk/chunk.h"

enum resolution {
	RESOLUTION_SAMPLES,
	RESOLUTION_MINUTES,
	RESOLUTION_HOURS,
	RESOLUTION_COUNT
};

static inline int64_t resolution_step_ns(enum resolution resolution)
{
	return resolution == RESOLUTION_HOURS     ? HOUR
	       : resolution == RESOLUTION_MINUTES ? MINUTE
						  : 1;
}

/* The flags of a chunk of sums over this step, or none if the step is 0. */
static inline uint32_t chunk_flags_of_sums(int64_t step_ns)
{
	return step_ns ? CHUNK_SUMMARY | (step_ns == HOUR ? CHUNK_HOURS : CHUNK_MINUTES) : 0;
}

static inline enum resolution resolution_of_chunk_flags(uint32_t flags)
{
	if (flags & CHUNK_HOURS)
		return RESOLUTION_HOURS;
	return flags & CHUNK_MINUTES ? RESOLUTION_MINUTES : RESOLUTION_SAMPLES;
}
