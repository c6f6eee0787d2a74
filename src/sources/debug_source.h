/*
 * A source with debug info added to the frames of the selected samples and waits: names for those
 * that have none and, on request, source lines and inlined frames. Lines are looked up in batches,
 * for which chunks are held back.
 */
#pragma once

#include "debuginfo/debug_places.h"
#include "scan/source.h"

struct debug_request {
	struct debug_places places;
	bool lines; /* and inlined frames */
};

/*
 * Puts itself in the place of `*source`, and takes that over. After a failure nothing changed.
 * It forks, so call it before starting any thread.
 */
int debug_source_wrap(struct source **source, const struct debug_request *request,
		      struct hc_error *error);
