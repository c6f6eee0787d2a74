#include "scan/values.h"

#include <inttypes.h>

#include "base/reader.h"

const struct chunk_value *values_find(const struct chunk *chunk, uint32_t last, const char *name)
{
	for (size_t seen = 0; last && seen < MOST_VALUES; seen++) {
		const struct chunk_value *value = &chunk->values.items[last];

		if (strcmp(value_name(chunk, value), name) == 0)
			return value;
		last = value->previous;
	}
	return NULL;
}

size_t values_list(const struct chunk *chunk, uint32_t last,
		   const struct chunk_value *list[MOST_VALUES])
{
	size_t count = 0;

	for (uint32_t row = last; row && count < MOST_VALUES;
	     row = chunk->values.items[row].previous)
		count++;
	for (size_t index = count; index-- > 0; last = list[index]->previous)
		list[index] = &chunk->values.items[last];
	return count;
}

void value_put_text(struct buffer *text, const struct chunk *chunk, const struct chunk_value *value)
{
	enum chunk_field_kind kind = value_kind(chunk, value);

	if (value->text || kind >= CHUNK_FIELD_TEXT)
		buffer_printf(text, "%s", chunk_text(chunk, value->text));
	else if (kind == CHUNK_FIELD_SIGNED)
		buffer_printf(text, "%" PRId64, (int64_t)value->number);
	else
		buffer_printf(text, kind == CHUNK_FIELD_HEXADECIMAL ? "%#" PRIx64 : "%" PRIu64,
			      value->number);
}

uint32_t value_intern(struct string_pool *pool, const struct chunk *chunk,
		      const struct chunk_value *value, struct buffer *scratch)
{
	buffer_clear(scratch);
	value_put_text(scratch, chunk, value);
	if (value_kind(chunk, value) < CHUNK_FIELD_TEXT) {
		buffer_put_zeros(scratch, 1);
		buffer_put_u32(scratch, value_kind(chunk, value));
		buffer_put_u64(scratch, value->number);
	}
	return scratch->failed ? ROW_NONE
			       : string_pool_intern(pool, buffer_text(scratch), scratch->size);
}

enum chunk_field_kind value_recall(const struct string_pool *pool, uint32_t string,
				   uint64_t *number)
{
	struct reader bytes =
		reader_make(string_pool_get(pool, string), string_pool_length(pool, string));

	reader_string(&bytes);

	uint32_t kind = reader_u32(&bytes);

	*number = reader_u64(&bytes);
	return bytes.failed ? CHUNK_FIELD_TEXT : kind;
}
