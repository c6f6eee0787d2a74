/*
 * Checksums stop damage, but whoever crafts a file can compute them. These are the bounds that no
 * recording passes and that queries rely on. docs/limits.md lists them.
 */
#pragma once

#include "store/chunk.h"
#include "store/extent.h"

/* In 2116. The difference of two plausible times, or one plus a length, fits in 64 bits. */
#define LATEST_TIME (INT64_C(1) << 62)

enum {
	PLAUSIBLE_DEPTH = 8192 /* of a stack, and of a sample's list of values */
};

bool extent_is_plausible(const struct extent *extent);

/* Whether its times, lengths and depths are. Its references must have been checked. */
bool chunk_is_plausible(const struct chunk *chunk);
