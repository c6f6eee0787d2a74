/* Walking the blocks of one segment file, past any damage. A copy of a reader is a bookmark. */
#pragma once

#include "store/block.h"

struct segment_reader {
	int file; /* borrowed, like `name` */
	const char *name;
	uint64_t size; /* what a writer adds later is not read */
	uint64_t offset;
	int64_t reached;         /* the end of the last block; 0 if unknown */
	int64_t expected;        /* the time that the file is known to reach; 0 if unknown */
	uint64_t skipped_tables; /* its user may set this; see payload_decode() */
	bool has_end;
	bool ended;
	bool met_bad_page;    /* a read failed with EIO, which may yet pass */
	uint64_t last_weight; /* what the last block to be loaded unpacked to, even if in vain */
};

struct block {
	struct block_header header;
	uint64_t offset;
};

/*
 * `promised` is what the file's name says that it covers, or an unknown extent. Fails with ENOTSUP
 * if the file has a newer format.
 */
int segment_reader_start(struct segment_reader *reader, int file, const char *name,
			 const struct extent *promised, struct hc_error *error);

/* Finds the next BLOCK_CHUNK or BLOCK_DAMAGE, reading headers only. Returns 1, or 0 at the end. */
int segment_reader_next(struct segment_reader *reader, struct block *block, struct hc_error *error);

/* Replaces what the chunk holds with the block, or with a loss if the block is damaged. */
int segment_reader_load(struct segment_reader *reader, const struct block *block,
			struct chunk *chunk, struct hc_error *error);

/* Loads each of the remaining blocks into `chunk` in turn, and visits it. */
int segment_reader_visit(struct segment_reader *reader, struct chunk *chunk, chunk_visitor *visit,
			 void *context, struct hc_error *error);

/* Makes the chunk say only that one thing of this kind, which covered `extent`, was lost. */
int chunk_stand_in(struct chunk *chunk, enum loss_kind kind, const struct extent *extent,
		   struct hc_error *error);
