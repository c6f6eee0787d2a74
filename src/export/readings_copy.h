/* Copies what a tally of a selection rests on, so that a snapshot gives the same answer. */
#pragma once

#include "scan/selection.h"
#include "scan/source.h"

/* A new chunk with what was listed and read just before the range; or NULL. */
struct chunk *readings_gather_opening(struct source *source, const struct selection *selection,
				      struct hc_error *error);

/* Of that, what still stands when the range begins. May set `copy->failed`. */
void readings_copy_opening(struct chunk *copy, const struct chunk *opening,
			   const struct selection *selection);

/* Those of one chunk that lie in the range. May set `copy->failed`. */
void readings_copy(struct chunk *copy, const struct chunk *chunk,
		   const struct selection *selection);
