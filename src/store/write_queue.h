/* The way to a store whose disk may refuse: blocks wait in bounded memory, and keep their order. */
#pragma once

#include <sys/queue.h>

#include "store/writer.h"

#define WRITE_QUEUE_LIMIT (16 * MIB)

/* The losses that the write queue tells of. */
enum write_queue_loss {
	WRITE_QUEUE_UNWRITTEN, /* in samples */
	WRITE_QUEUE_FULL_DISK, /* in blocks, which are seconds */
	WRITE_QUEUE_FREED,     /* in files */
	WRITE_QUEUE_LOSS_COUNT,
};

/* What has not reached the disk. */
struct unwritten {
	uint64_t held_size;
	int64_t held_ns;
	uint64_t dropped_samples; /* since the write queue was last empty */
	struct disk_state disk;
};

struct write_queue {
	struct store_writer *writer; /* borrowed */
	STAILQ_HEAD(, queued_block) blocks;
	struct unwritten unwritten;
	struct chunk_loss untold[WRITE_QUEUE_LOSS_COUNT]; /* which the next block will tell of */
	bool has_marked_outage;
};

/* The write queue must not move afterwards. */
void write_queue_begin(struct write_queue *queue, struct store_writer *writer);
void write_queue_free(struct write_queue *queue);

/*
 * Writes what waits, and then the chunk. After a failure they still wait, but past
 * WRITE_QUEUE_LIMIT or max-size the oldest are dropped, and a later block has the loss
 * "unwritten-samples" for them, and "full-disk" if that was why. History that made room for them is
 * the loss "freed-segments".
 */
int write_queue_send(struct write_queue *queue, struct chunk *chunk, struct hc_error *error);

/* Widens a loss, of which a count of 0 means none, to take in another. */
void unwritten_add(struct chunk_loss *total, struct chunk_loss more);

/* The loss that it is to drop a chunk. */
static inline struct chunk_loss unwritten_chunk(const struct chunk *chunk)
{
	return (struct chunk_loss){ .since = chunk->since,
				    .until = chunk->until,
				    .count = chunk->samples.count };
}
