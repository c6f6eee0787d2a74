/* A source that keeps the chunks of its first read, and answers later ones from those. */
#pragma once

#include "scan/source.h"

/*
 * Puts itself in the place of `*source`, and takes that over. No later request may ask for more
 * than the first. If the chunks come to more than `limit` bytes, each request goes to the source.
 */
int cached_source_wrap(struct source **source, uint64_t limit, struct hc_error *error);

/* Makes that first read, of everything. */
int cached_source_fill(struct source *source, struct read_progress progress,
		       struct hc_error *error);
