/* Copies what a tally of a selection rests on, so that a snapshot gives the same answer. */
#pragma once

#include "scan/scan.h"

/* Fills an empty chunk with what was listed and read just before the range. */
void readings_scan_opening(struct scan *scan, struct chunk *opening,
			   const struct selection *selection);

/* Of that, what still stands when the range begins. May set `copy->failed`. */
void readings_copy_opening(struct chunk *copy, const struct chunk *opening,
			   const struct selection *selection);

/* Those of one chunk that lie in the range. May set `copy->failed`. */
void readings_copy(struct chunk *copy, const struct chunk *chunk,
		   const struct selection *selection);
