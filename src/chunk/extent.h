/* The time that a block or a segment accounts for. A zeroed extent is unknown. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"
#include "base/macros.h"

/* Two readings of the wall clock's offset differ a little. That much is not a gap. */
#define EXTENT_SLACK MILLISECOND

/* One stretch of unbroken recording. */
struct store_span {
	int64_t since;
	int64_t until;
};

struct extent {
	/* When the recorder was watching. */
	int64_t since;
	int64_t until;
	/* The same, widened to take in every sample and loss. */
	int64_t earliest;
	int64_t latest;
};

static inline struct extent extent_make(int64_t since, int64_t until)
{
	return (struct extent){ since, until, since, until };
}

static inline bool extent_is_known(const struct extent *extent)
{
	return extent->since != 0 || extent->until != 0;
}

static inline bool extent_touches(const struct extent *extent, int64_t since, int64_t until)
{
	return extent->earliest <= until && extent->latest >= since;
}

static inline void extent_add(struct extent *extent, const struct extent *other)
{
	if (!extent_is_known(extent))
		*extent = *other;
	extent->since = MIN(extent->since, other->since);
	extent->until = MAX(extent->until, other->until);
	extent->earliest = MIN(extent->earliest, other->earliest);
	extent->latest = MAX(extent->latest, other->latest);
}

/* Whether what began at `since` carries straight on from what ended at `until`. */
static inline bool extent_adjoins(int64_t until, int64_t since)
{
	return (uint64_t)MAX(since, until) - (uint64_t)MIN(since, until) <= EXTENT_SLACK;
}
