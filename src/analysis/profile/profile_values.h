/* What a profile takes from the values of samples: the keys that are fields, and the summed one. */
#pragma once

#include "analysis/profile/profile.h"
#include "scan/interner.h"

struct values_cache {
	uint32_t fields; /* a row of the profile's */
	uint32_t has_sum;
	int64_t sum;
};

/* Its user fills in the first group, zeroes the rest, and frees `caches`. */
struct profile_values {
	struct profile *profile;
	struct interner *names; /* into that */

	bool sums_text; /* which cannot be done */
	bool by_field;
	const struct chunk *chunk; /* NULL if the profile has no use for values */
	ARRAY(struct values_cache) caches;
};

/* False when memory runs out. */
bool profile_values_begin_chunk(struct profile_values *values, const struct chunk *chunk);

/* For profile_values_of(). */
void profile_values_read(struct profile_values *values, uint32_t last);

/* Of the list that ends at the row `last`, which is looked at once however many samples have it. */
static inline const struct values_cache *profile_values_of(struct profile_values *values,
							   uint32_t last)
{
	static const struct values_cache none;

	if (!values->chunk)
		return &none;
	if (values->caches.items[last].fields == ROW_NONE)
		profile_values_read(values, last);
	return &values->caches.items[last];
}
