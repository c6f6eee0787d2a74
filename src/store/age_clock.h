/*
 * The time that ages are reckoned from. When the wall clock jumps ahead, what was stored before is
 * no older than it was, so a jump is believed only once all of that has really expired.
 */
#pragma once

#include <stdbool.h>

#include "base/clock.h"
#include "base/macros.h"

/* Zeroed at first. */
struct age_clock {
	int64_t booted; /* by the wall clock, when last read */
	bool has_jumped;
	int64_t lead_ns;
	int64_t led_at; /* since the boot */
};

/* How far the wall clock is ahead of where it was. `uptime` includes the time suspended. */
static inline int64_t age_clock_lead(struct age_clock *clock, int64_t booted, int64_t uptime,
				     int64_t max_age_ns)
{
	int64_t jump = clock->booted ? booted - clock->booted : 0;

	clock->booted = booted;
	if (uptime - clock->led_at > max_age_ns)
		clock->lead_ns = 0;
	if (jump > SECOND)
		clock->led_at = uptime;
	if (jump > SECOND || jump < -SECOND) {
		clock->has_jumped = true;
		clock->lead_ns = MAX(clock->lead_ns + jump, 0);
	}
	return clock->lead_ns;
}
