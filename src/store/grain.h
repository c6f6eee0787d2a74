/* How finely a file of the store tells what happened. Each grain is summed from the one before. */
#pragma once

#include "base/clock.h"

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
