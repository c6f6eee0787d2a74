/* Each selected sample in order of time, written as its chunk comes, with the losses among them. */
#pragma once

#include <stdio.h>

#include "scan/scan.h"

struct event_listing {
	FILE *stream;
	bool json;
	bool with_stacks;
	uint64_t limit; /* 0 for none */

	uint64_t count; /* of those written */
	bool is_cut_short;
};

/* At the limit, or once nobody reads the stream, it ends the scan as a failure would: see
 * `is_cut_short`. */
void events_scan(struct scan *scan, struct event_listing *listing,
		 const struct selection *selection);
