/* A line on standard error that shows how far a long read has come, and is erased when it ends. */
#pragma once

#include "scan/source.h"

/* source_open(), with progress while perf.data is indexed. `started` is as below. */
struct source *progress_open(const char *path, uint64_t started, struct hc_error *error);

/*
 * Puts itself in the place of `*source`, and takes that over, if standard error is a terminal and
 * the source has a length. It stays silent for a moment after `started`, a monotonic time.
 */
int progress_wrap(struct source **source, uint64_t started, struct hc_error *error);
