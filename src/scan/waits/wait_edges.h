/*
 * A range cuts through a period at each end. Of a thread's time in it, long waits have their own
 * instants, and the rest is a sum. That rest lies in the part which the long waits leave, or the
 * thread would seem to have more time than the range has.
 */
#pragma once

#include "scan/waits/wait_periods.h"

/* A zeroed one is empty. */
struct wait_edges {
	ARRAY(struct long_wait {
		int32_t tid;
		int64_t since;
		int64_t until;
	})
	waits;
	bool sorted;
};

/* Keeps the wait if it can lie in a period at either end. False when memory runs out. */
bool wait_edges_add(struct wait_edges *edges, const struct wait_watch *watch, int32_t tid,
		    int64_t since, int64_t until);

/* The range's share of a thread's sums for `period`. Ask once all long waits have been added. */
double wait_edges_share(struct wait_edges *edges, const struct wait_watch *watch, int32_t tid,
			const struct chunk_wait_period *period);

/*
 * How much less the range has of all the long waits in `period` than if they were spread evenly. So
 * much more of the threads' other time must lie in it.
 */
double wait_edges_shortfall(struct wait_edges *edges, const struct wait_watch *watch,
			    const struct chunk_wait_period *period);

void wait_edges_free(struct wait_edges *edges);
