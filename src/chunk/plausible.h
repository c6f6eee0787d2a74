/*
 * Checksums stop damage, but whoever crafts a file can compute them. These are the bounds that no
 * recording passes and that queries rely on. docs/reference/limits.md lists them.
 */
#pragma once

#include "base/error.h"
#include "chunk/chunk.h"
#include "chunk/extent.h"

/* In 2116. The difference of two plausible times, or one plus a length, fits in 64 bits. */
#define LATEST_TIME (INT64_C(1) << 62)

enum {
	PLAUSIBLE_DEPTH = 8192, /* of a stack */
	PLAUSIBLE_VALUES = 256, /* of one sample */
	PLAUSIBLE_NAME = 8192,  /* bytes, of what a stack can repeat in each of its frames */
};

bool extent_is_plausible(const struct extent *extent);

/*
 * Fails with EBADMSG for a time or a length, which a wild clock could give, and with EFBIG for what
 * can only have been crafted. The chunk's references must have been checked.
 */
int chunk_check_plausible(const struct chunk *chunk, struct hc_error *error);
