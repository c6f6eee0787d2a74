/* What a recording says of where and when it was made. */
#pragma once

#include "symbols/location.h"

struct offline_origin {
	const char *release;  /* of the recorded kernel, or ""; borrowed */
	int64_t clock_offset; /* wall-clock minus recorded time */
	bool has_clock;       /* the offset is the recording's own, and no estimate */
	uint64_t first_time;  /* what was mapped before the recording was there by this time */

	/*
	 * Completes a location from what the recording itself holds, if it can; no file is then
	 * needed. In the kernel it is given the offset alone. May be NULL.
	 */
	bool (*recall)(struct location *location, bool in_kernel, const void *context);
	const void *context;
};
