/* Some steps of history, summed and written as the rows of the fleet's tables. */
#pragma once

#include "fleet/cursor.h"
#include "scan/source.h"

/* The stacks that the server has for each day. A zeroed one is empty; it forgets when full. */
struct sent_stacks {
	struct row_set days;
};

struct batch_request {
	struct source *store;
	struct source *source; /* the same, with all that is added to its samples */
	/* Whole steps, but for a `since` at which the store begins. */
	int64_t since;
	int64_t until;
	int64_t expired_since;    /* history from then to `since` is gone; 0 if none is */
	struct sent_stacks *sent; /* gains those of the batch */
};

struct batch {
	struct buffer rows[FLEET_TABLE_COUNT];
	uint64_t row_count;
};

#define AUTO_BATCH CLEANUP(batch_free)

/*
 * Adds to a batch, which begins zeroed. A step gives the same rows whatever blocks hold it, and
 * whichever steps go with it. Free the batch even after a failure.
 */
int batch_build(struct batch *batch, const struct batch_request *request, struct hc_error *error);

/* Compresses the rows into a parcel, and counts them in its cursor. */
int batch_pack(const struct batch *batch, struct parcel *parcel, struct hc_error *error);

/* Before compression. */
size_t batch_size(const struct batch *batch);

void batch_free(struct batch *batch);
