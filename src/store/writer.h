/* Writing a store: one writer to a directory, used by one thread at a time. Its calls block. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "store/block.h"
#include "store/retention.h"
#include "store/store.h"

#define STORE_MIN_SIZE (256 * KIB)
#define STORE_MIN_AGE (2 * SECOND)

struct store_writer;

/*
 * Makes the directory if need be, locks it, seals what a killed writer left and applies limits. If
 * the disk is full or read-only, the last two are left to the first append that works.
 * `directory` is found from the current one, and `path` is for messages.
 */
struct store_writer *store_writer_open(const char *directory, const char *path,
				       const struct store_limits *limits, struct hc_error *error);

/* The limit that was asked for, or less if the filesystem could never hold that much. */
uint64_t store_writer_max_size(const struct store_writer *writer);

/* From the next write on, leaves so much of that limit, and at most a quarter, to other files. */
void store_writer_lend(struct store_writer *writer, uint64_t size);

/* block_pack(), but it fails if the store could never take the block. */
int store_writer_pack(const struct store_writer *writer, struct chunk *chunk, struct buffer *block,
		      struct block_header *header, struct hc_error *error);

/*
 * Stores a block; a checkpoint begins a new segment. Ages are reckoned from `now`. On a full disk
 * it uses the reserve, and then the room of the oldest history. A failure leaves the store whole
 * and without the block, which may be tried again.
 */
int store_writer_append_block(struct store_writer *writer, const struct block_header *header,
			      const void *body, int64_t now, struct hc_error *error);

/* How it fares with a disk that something else fills. */
struct disk_state {
	bool is_full; /* it has refused a block, and has had no room for the reserve since */
	struct removal freed; /* so far, to make room */
};

struct disk_state store_writer_disk(const struct store_writer *writer);

/* What was removed for a full disk since the last call. */
struct removal store_writer_take_freed(struct store_writer *writer);

/* What a full disk kept the previous writer from storing, as store_outage() has it. */
struct store_span store_writer_earlier_outage(const struct store_writer *writer);

/* Tells readers that a full disk has kept out all up to `until`; or, with 0, that this is over. */
void store_writer_mark_outage(struct store_writer *writer, int64_t until);

/* Whether the open segment is long or large enough, or had to begin without a checkpoint. */
bool store_writer_wants_checkpoint(const struct store_writer *writer);

/* Seals the open segment, and frees the writer even if that fails. */
int store_writer_close(struct store_writer *writer, struct hc_error *error);
