/* Some steps of history, summed and written as the rows of the fleet's tables. */
#pragma once

#include "fleet/cursor.h"
#include "scan/source.h"

/* The stacks that the server has for each day. A zeroed one is empty; it forgets when full. */
struct sent_stacks {
	struct row_set days;
};

struct batch_request {
	struct source *source;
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

/* Compresses the rows, and counts them in the cursor that goes with them. */
int batch_pack(const struct batch *batch, struct packed_batch *packed, struct hc_error *error);

/* Before compression. */
size_t batch_size(const struct batch *batch);

void batch_free(struct batch *batch);
