/*
 * A source with debug info added to the frames of the selected samples: names for those that have
 * none and, on request, source lines and inlined frames. For those the range is read twice.
 */
#pragma once

#include "debuginfo/debug_places.h"
#include "scan/selection.h"
#include "scan/source.h"

struct debug_request {
	struct debug_places places;
	bool lines; /* and inlined frames */
	bool waits; /* the stacks of selected threads' waits too */
};

/*
 * Puts itself in the place of `*source`, and takes that over. After a failure nothing changed.
 * Borrows `selection`. It forks, so call it before starting any thread.
 */
int debug_source_wrap(struct source **source, const struct debug_request *request,
		      const struct selection *selection, struct hc_error *error);
