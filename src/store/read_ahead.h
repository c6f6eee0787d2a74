/* Visiting blocks in order, while a second thread unpacks the next one. */
#pragma once

#include "base/worker.h"
#include "store/resolution.h"
#include "store/segment_reader.h"

/* Fill in the visitor, which is called on the caller's thread, and zero the rest. */
struct read_ahead {
	chunk_visitor *visit;
	void *context;
	struct worker *worker; /* made for the first block that is worth it */
	struct chunk *ready;   /* loaded, and not yet visited */
	struct chunk *spare;
	uint64_t packed_bytes; /* of the blocks so far, and what they have unpacked to */
	uint64_t unpacked_bytes;
};

/* Loads a block and visits the one before. With `only_sums`, its chunk gains that loss. */
int read_ahead_load(struct read_ahead *ahead, struct segment_reader *reader,
		    const struct block *block, enum resolution resolution, bool only_sums,
		    struct hc_error *error);

/* The same for a chunk that only tells of a loss; see chunk_stand_in(). */
int read_ahead_stand_in(struct read_ahead *ahead, enum loss_kind kind, const struct extent *extent,
			struct hc_error *error);

/* Visits the last. */
int read_ahead_finish(struct read_ahead *ahead, struct hc_error *error);
void read_ahead_free(struct read_ahead *ahead);
