/* Reading the values of a sample's fields. */
#pragma once

#include "base/buffer.h"
#include "chunk/plausible.h"

enum {
	MOST_VALUES = PLAUSIBLE_VALUES
};

static inline const char *value_name(const struct chunk *chunk, const struct chunk_value *value)
{
	return chunk_text(chunk, chunk->fields.items[value->field].name);
}

static inline enum chunk_field_kind value_kind(const struct chunk *chunk,
					       const struct chunk_value *value)
{
	return chunk->fields.items[value->field].kind;
}

/* The one of that field in the list that ends at the row `last`, or NULL. */
const struct chunk_value *values_find(const struct chunk *chunk, uint32_t last, const char *name);

/* Fills in the list in the order of the event's format, and returns its length. */
size_t values_list(const struct chunk *chunk, uint32_t last,
		   const struct chunk_value *list[MOST_VALUES]);

/* Appends it as people read it: its word, if it has one. */
void value_put_text(struct buffer *text, const struct chunk *chunk,
		    const struct chunk_value *value);

/*
 * Keeps a value beyond its chunk, as a string that reads as value_put_text() does and has the
 * number behind its NUL. Returns the string's number, or ROW_NONE.
 */
uint32_t value_intern(struct string_pool *pool, const struct chunk *chunk,
		      const struct chunk_value *value, struct buffer *scratch);

/* The kind of a value that was kept so. Unless it is text, sets `number`. */
enum chunk_field_kind value_recall(const struct string_pool *pool, uint32_t string,
				   uint64_t *number);
