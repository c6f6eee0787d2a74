/*
 * Decides when history does without stack copies. A sample with one is a hundred times as large, so
 * when rings overflow it is better to keep every sample, with the frames that the kernel can find.
 */
#pragma once

#include "chunk/chunk.h"

/* All in chunks. A zeroed one has seen no overload. */
struct overload {
	unsigned overflows; /* in a row */
	unsigned rest_left;
	unsigned last_rest; /* halved by each minute without an overflow */
	unsigned calm;
};

/* Looks at the chunk just finished, and returns whether the next should do without. */
bool overload_review(struct overload *overload, const struct chunk *chunk);
