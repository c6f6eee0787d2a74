/*
 * How readers learn that a full disk is keeping history out of a store, even once its writer has
 * gone: by the time of an empty file, which such a disk still takes.
 */
#pragma once

#include "base/clock.h"
#include "chunk/extent.h"

/* Nothing has been stored up to `until`. With 0, the outage is over. */
void outage_write(int directory, int64_t until);

/* What is missing after `newest`, the end of what is stored; or zeros. */
struct store_span outage_read(int directory, int64_t newest);

/* The count of its loss. */
static inline uint64_t outage_seconds(struct store_span outage)
{
	return (uint64_t)MAX((outage.until - outage.since + SECOND / 2) / SECOND, 1);
}
