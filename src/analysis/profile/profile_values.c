#include "analysis/profile/profile_values.h"

bool profile_values_begin_chunk(struct profile_values *values, const struct chunk *chunk)
{
	values->by_field = keys_have(&values->profile->keys, KEY_OF_FIELD);
	if (!values->by_field && !values->profile->summed)
		return true;
	values->chunk = chunk;
	return array_fill(&values->caches, chunk->values.count, 0xff);
}

static uint32_t label(struct profile_values *values, uint32_t last)
{
	struct profile *profile = values->profile;
	int64_t labels[MOST_KEYS] = { 0 };

	for (size_t i = 0; i < profile->keys.count; i++) {
		const char *name = keys_field(&profile->keys, i);

		labels[i] =
			name ? intern_field(values->names, values->chunk, last, name) : NO_VALUE;
	}
	return intern_row(values->names, &profile->fields, labels);
}

void profile_values_read(struct profile_values *values, uint32_t last)
{
	const char *summed = values->profile->summed;
	const struct chunk_value *value = summed ? values_find(values->chunk, last, summed) : NULL;
	struct values_cache *cache = &values->caches.items[last];

	*cache = (struct values_cache){ .fields = values->by_field ? label(values, last) : 0 };
	if (!value)
		return;

	enum chunk_field_kind kind = value_kind(values->chunk, value);

	values->sums_text |= kind >= CHUNK_FIELD_TEXT;
	cache->has_sum = true;
	cache->sum = (int64_t)(kind == CHUNK_FIELD_SIGNED ? value->number
							  : MIN(value->number, INT64_MAX));
}
