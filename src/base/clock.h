/* The clocks, in nanoseconds. Capture runs on the monotonic one; what is stored is wall time. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

static inline int64_t clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static inline uint64_t clock_monotonic(void)
{
	return (uint64_t)clock_read(CLOCK_MONOTONIC);
}

static inline int64_t clock_wall(void)
{
	return clock_read(CLOCK_REALTIME);
}

/* What to add to a monotonic time to get one on `clock`. Only a step or a suspend changes it. */
static inline int64_t clock_offset(clockid_t clock)
{
	int64_t narrowest = INT64_MAX;
	int64_t offset = 0;

	/* Being preempted between two readings spoils them, so take the best of a few. */
	for (int attempt = 0; attempt < 3; attempt++) {
		int64_t before = clock_read(CLOCK_MONOTONIC);
		int64_t other = clock_read(clock);
		int64_t width = clock_read(CLOCK_MONOTONIC) - before;

		if (width < narrowest) {
			narrowest = width;
			offset = other - before - width / 2;
		}
	}
	return offset;
}
