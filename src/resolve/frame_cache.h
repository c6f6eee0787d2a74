/* The rows that recent addresses got in a chunk, so that most frames need no locating. */
#pragma once

#include "base/macros.h"
#include "unwind/rule.h"

enum {
	FRAME_CACHE_BITS = 12
};

/* An address means the same code for as long as its `era` is the same. */
struct code_address {
	uint64_t address;
	uint64_t era;
};

struct known_frame {
	struct code_address at;
	const struct rule *rule;
	uint32_t row; /* 0 in an empty slot */
};

/* A zeroed one is empty. Its owner sets the eras for each sample, and zeroes it for each chunk. */
struct frame_cache {
	uint64_t user_era;
	uint64_t kernel_era;
	struct known_frame slots[1 << FRAME_CACHE_BITS];
};

static inline struct known_frame *frame_cache_slot(struct frame_cache *cache,
						   struct code_address at)
{
	return &cache->slots[hash_bits(at.address ^ at.era << 8, FRAME_CACHE_BITS)];
}

/* NULL if it is not known. */
static inline const struct known_frame *frame_cache_find(struct frame_cache *cache,
							 struct code_address at)
{
	const struct known_frame *known = frame_cache_slot(cache, at);

	return known->row && known->at.address == at.address && known->at.era == at.era ? known
											: NULL;
}
