/* The stretches of a recording from which samples are missing. A zeroed one knows of none. */
#pragma once

#include "scan/source.h"

struct blind_spots {
	ARRAY(struct store_span)
	ahead; /* those that had not begun at the last question, latest first */
	bool is_sorted;
	int64_t blind_until; /* the latest end of the others */
};

/* Both return false when memory runs out. */
bool blind_spots_add_losses(struct blind_spots *spots, const struct chunk *chunk);
bool blind_spots_add_gaps(struct blind_spots *spots, const struct source *source);

/* Whether any touches this stretch. Ask in order of `until`. */
bool blind_spots_touch(struct blind_spots *spots, int64_t since, int64_t until);

void blind_spots_free(struct blind_spots *spots);
