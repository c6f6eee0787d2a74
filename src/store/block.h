/* The parts of a segment file: one header, then blocks that each stand alone. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "chunk/chunk.h"
#include "chunk/extent.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the headers are stored as they lie");

#define SEGMENT_MAGIC "HINDCAST"
#define SEGMENT_VERSION 1
#define BLOCK_MAGIC "\xb1HCB"

enum segment_flag {
	SEGMENT_HAS_END = 1, /* its last block is a BLOCK_END, unless it was cut short */
};

struct segment_header {
	char magic[8];
	uint16_t version;
	uint16_t flags;
	uint32_t checksum;
};

enum block_kind {
	BLOCK_DAMAGE, /* never stored: what a reader makes of bytes that are not a block */
	BLOCK_CHUNK,
	BLOCK_END,
};

struct block_header {
	char magic[4];
	uint16_t kind;
	uint16_t flags; /* the chunk's */
	uint32_t packed_size;
	uint32_t size;
	struct extent extent;
	uint64_t packed_checksum;
	uint64_t checksum;
};

enum block_effort {
	BLOCK_QUICK = 1, /* zstd levels */
	BLOCK_THOROUGH = 7,
};

struct segment_header segment_header_make(unsigned flags);
bool segment_header_is_sound(const struct segment_header *header);

/* Fills in the magic and the header's own checksum. */
void block_header_finish(struct block_header *header);
bool block_header_is_sound(const struct block_header *header);

/* The time that a sorted chunk accounts for. */
struct extent block_extent(const struct chunk *sorted);

/* Sorts the chunk and adds it to `output` as one block, whose header is also left in `header`. */
int block_pack(struct chunk *chunk, enum block_effort effort, struct buffer *output,
	       struct block_header *header, struct hc_error *error);

/* `packed` is what follows a sound header. The rest is as for payload_decode(). */
int block_unpack(const struct block_header *header, const void *packed, uint64_t skipped,
		 struct chunk *chunk, struct hc_error *error);
