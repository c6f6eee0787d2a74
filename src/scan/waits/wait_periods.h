/* Fits the periods in which waits were added up to the range of a question. */
#pragma once

#include "base/clock.h"
#include "scan/source.h"

/* Its user fills in the range and zeroes the rest. */
struct wait_watch {
	int64_t since;
	int64_t until;

	int64_t watched_ns; /* of the range */
	/* The latest stretch of periods that followed each other without a gap. */
	int64_t stretch_since;
	int64_t stretch_until;
};

/* Whether `period` is the first of another stretch. Ask before wait_watch_add(). */
bool wait_watch_breaks(const struct wait_watch *watch, const struct chunk_wait_period *period);

/* Takes the periods in order. One that comes again is not counted again. */
void wait_watch_add(struct wait_watch *watch, const struct chunk_wait_period *period);

/* How much of the time from `since` to `until` lies in the range. */
int64_t wait_watch_overlap(const struct wait_watch *watch, int64_t since, int64_t until);

/* The part of `period` that lies in the range, from 0 to 1. */
static inline double wait_watch_fraction(const struct wait_watch *watch,
					 const struct chunk_wait_period *period)
{
	return (double)wait_watch_overlap(watch, period->since, period->until) /
	       (double)(period->until - period->since);
}

/* The range's share of `amount`, which is taken to be spread evenly over `period`. */
int64_t wait_watch_share(const struct wait_watch *watch, const struct chunk_wait_period *period,
			 uint64_t amount);
