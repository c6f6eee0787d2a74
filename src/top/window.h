/* The stretch of time that is in view, and its moves. It stays within what was recorded. */
#pragma once

#include "scan/source.h"

struct window {
	int64_t until;
	int64_t length_ns;
	bool live;      /* it follows the end of the recording */
	int64_t anchor; /* the time that zooming keeps in view, or 0 for its middle */
};

static inline int64_t window_since(const struct window *window)
{
	return window->until - window->length_ns;
}

/* From the first recorded instant to the last. All zeros if there is none. */
struct store_span recorded_extent(const struct source *source);

/* How much of a range was recorded. */
int64_t recorded_within(const struct source *source, int64_t since, int64_t until);

/* The nearest round duration, like 500 ms or 10m, at or above `ns`; and at or below it. */
int64_t round_duration_above(int64_t ns);
int64_t round_duration_below(int64_t ns);

/* The latest multiple of `step_ns` on the local clock, up to `time`. */
int64_t round_time(int64_t time, int64_t step_ns);

/* Brings it back within the recording, or if it is live, to the end. */
void window_settle(struct window *window, const struct source *source);

/*
 * If an end cuts through a sum, makes it the nearest run of whole ones, and returns their step.
 * Else returns 0.
 */
int64_t window_fit_sums(struct window *window, const struct source *source);

/* Moves by its own length, and over any gap. `direction` is -1 or 1. False if it is at that end. */
bool window_step(struct window *window, const struct source *source, int direction);

/* Takes the next round length, shorter for -1 and longer for 1, about its anchor. */
void window_zoom(struct window *window, const struct source *source, int direction);

/* Puts its middle at `time`, or as near as the recording goes, and anchors it there. */
void window_jump(struct window *window, const struct source *source, int64_t time);
