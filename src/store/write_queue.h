/* The way to a store whose disk may refuse: blocks wait in bounded memory, and keep their order. */
#pragma once

#include <sys/queue.h>

#include "store/writer.h"

#define OUTBOX_LIMIT (16 * MIB)

/* The losses that the outbox tells of. */
enum outbox_loss {
	OUTBOX_UNWRITTEN, /* in samples */
	OUTBOX_FULL_DISK, /* in blocks, which are seconds */
	OUTBOX_FREED,     /* in files */
	OUTBOX_LOSS_COUNT,
};

/* What has not reached the disk. */
struct arrears {
	uint64_t held_size;
	int64_t held_ns;
	uint64_t dropped_samples; /* since the outbox was last empty */
	struct disk_state disk;
};

struct outbox {
	struct store_writer *writer; /* borrowed */
	STAILQ_HEAD(, letter) letters;
	struct arrears arrears;
	struct chunk_loss untold[OUTBOX_LOSS_COUNT]; /* which the next block will tell of */
	bool has_marked_outage;
};

/* The outbox must not move afterwards. */
void outbox_begin(struct outbox *outbox, struct store_writer *writer);
void outbox_free(struct outbox *outbox);

/*
 * Writes what waits, and then the chunk. After a failure they still wait, but past OUTBOX_LIMIT or
 * max-size the oldest are dropped, and a later block has the loss "unwritten-samples" for them,
 * and "full-disk" if that was why. History that made room for them is the loss "freed-segments".
 */
int outbox_send(struct outbox *outbox, struct chunk *chunk, struct hc_error *error);

/* Widens a loss, of which a count of 0 means none, to take in another. */
void unwritten_add(struct chunk_loss *total, struct chunk_loss more);

/* The loss that it is to drop a chunk. */
static inline struct chunk_loss unwritten_chunk(const struct chunk *chunk)
{
	return (struct chunk_loss){ .since = chunk->since,
				    .until = chunk->until,
				    .count = chunk->samples.count };
}
