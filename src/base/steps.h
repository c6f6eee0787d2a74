/* Time cut into steps of one length, as a clock counts it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct steps {
	int64_t length_ns;
	int64_t phase_ns; /* a step begins where the time plus this is a multiple of the length */
	/* That time is local, so a step in which the clocks change is longer or shorter. */
	bool local;
};

struct time_step {
	int64_t since;
	int64_t until;
};

/*
 * Steps that begin at round times of the local clock, like midnight. Those of under an hour stay
 * even, and keep to the clock as it was at `time`.
 */
struct steps steps_on_clock(int64_t length_ns, int64_t time);

/* Steps of which one begins at `origin`. Those of whole hours follow the local clock. */
struct steps steps_from(int64_t length_ns, int64_t origin);

/* The step that holds `time`. Its end is at most INT64_MAX. */
struct time_step step_at_time(struct steps steps, int64_t time);

/* The longest even steps whose edges include all those of `steps` from `since` to `until`. */
struct steps steps_make_even(struct steps steps, int64_t since, int64_t until);

/* The first change of the clocks after `since` and up to `until`, or 0. */
int64_t next_clock_change(int64_t since, int64_t until);
