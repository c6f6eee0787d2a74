/* Turning what the kernel says about one ring's losses into spans, each counted once. */
#pragma once

#include <hindcast/record.h>

#include "base/array.h"

/* An event that the kernel has throttled, and not yet released. */
struct throttle {
	uint64_t stream_id; /* unlike the event's id, this differs in each task that inherits it */
	uint64_t since;
};

/*
 * Dropped records are told of twice. A LOST record gives those since the last one, but comes only
 * ahead of a write that succeeds, so perhaps never. The descriptors give a total at any time.
 * Whichever is further ahead counts. A zeroed struct is ready for use.
 */
struct losses {
	uint64_t announced; /* the sum of the LOST records */
	uint64_t delivered;
	ARRAY(struct throttle) throttles; /* oldest first */
};

void losses_free(struct losses *losses);

/* How many of `total` dropped records have not been delivered. They now count as delivered. */
uint64_t losses_claim(struct losses *losses, uint64_t total);

/*
 * Gives a decoded record its place among the others: a loss gets its beginning, or becomes
 * HC_RECORD_OTHER if it is no news. `previous` is the time of the ring's record before it.
 */
void losses_account(struct losses *losses, struct hc_record *record, uint64_t previous);

/* Forgets the oldest throttle, of which there must be one, and returns it as a loss. */
struct hc_loss losses_end_throttle(struct losses *losses);
