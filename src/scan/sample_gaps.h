/* The stretches of a recording from which samples are missing. A zeroed one knows of none. */
#pragma once

#include "scan/source.h"

struct sample_gaps {
	/* Those that had not begun at the last question, latest first. */
	ARRAY(struct store_span) ahead;
	bool is_sorted;
	int64_t blind_until; /* the latest end of the others */
};

/* Both return false when memory runs out. */
bool sample_gaps_add_losses(struct sample_gaps *gaps, const struct chunk *chunk);
bool sample_gaps_add_gaps(struct sample_gaps *gaps, const struct source *source);

/* Whether any touches this stretch. Ask in order of `until`. */
bool sample_gaps_touch(struct sample_gaps *gaps, int64_t since, int64_t until);

void sample_gaps_free(struct sample_gaps *gaps);
