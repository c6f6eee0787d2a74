/* A live recording as a source. */
#pragma once

#include "base/units.h"
#include "live/live.h"
#include "scan/source.h"

#define LIVE_MEMORY_LIMIT (256 * MIB)

/* Both start the recording, as live_start() does. */

/* Its one read records until the end, and hands over each chunk as it comes. */
struct source *live_source_stream(const struct live_options *options, struct hc_error *error);

/*
 * It keeps the newest `limit` bytes of chunks, which can be read at any time, and counts the
 * samples that it lets go as a loss. It records only within live_source_step().
 */
struct source *live_source_keep(const struct live_options *options, size_t limit,
				struct hc_error *error);

/* As live_step(): returns 1, or 0 once the recording has ended, or -1. Not for a wrapper. */
int live_source_step(struct source *source, int wait_ms, struct hc_error *error);
