/* What a profile takes from the values of samples: the keys that are fields, and the summed one. */
#pragma once

#include "analysis/profile/profile.h"

struct values_cache {
	uint32_t fields; /* a row of the profile's */
	uint32_t has_sum;
	int64_t sum;
};

/* Its user fills in `profile`, and zeroes the rest. */
struct profile_values {
	struct profile *profile;

	bool failed;    /* memory ran out */
	bool sums_text; /* which cannot be done */
	bool by_field;
	const struct chunk *chunk; /* NULL if the profile has no use for values */
	ARRAY(struct values_cache) caches;
	struct buffer scratch;
};

/* False when memory runs out. */
bool profile_values_begin_chunk(struct profile_values *values, const struct chunk *chunk);
void profile_values_free(struct profile_values *values);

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
