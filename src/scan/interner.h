/*
 * Keeps names and values beyond their chunk, as numbers in a result's pool. When memory runs out
 * `failed` is set and the number is 0, so a caller checks once, before it indexes with one.
 */
#pragma once

#include "scan/keys.h"
#include "scan/values.h"

/* Its user fills in `strings`, and frees `scratch`. */
struct interner {
	struct string_pool *strings;
	struct buffer scratch;
	bool failed;
};

/* For a number that is ROW_NONE after a failure. */
static inline uint32_t interner_check(struct interner *interner, uint32_t number)
{
	interner->failed |= number == ROW_NONE;
	return number == ROW_NONE ? 0 : number;
}

#define intern_row(interner, set, ...) interner_check(interner, row_set_intern(set, __VA_ARGS__))

/* ROW_NONE for NULL. */
static inline uint32_t intern_text(struct interner *interner, const char *text)
{
	return text ? interner_check(interner, string_pool_add(interner->strings, text)) : ROW_NONE;
}

/* A string of another pool. ROW_NONE stays as it is. */
static inline uint32_t intern_copy(struct interner *interner, const struct string_pool *from,
				   uint32_t string)
{
	if (string == ROW_NONE)
		return string;
	return interner_check(interner,
			      string_pool_intern(interner->strings, string_pool_get(from, string),
						 string_pool_length(from, string)));
}

/* The value that a key of a thread or a frame has for a row of that table, or NO_VALUE. */
static inline int64_t intern_key(struct interner *interner, const struct key *key,
				 const struct chunk *chunk, uint32_t row)
{
	if (key->number)
		return key->number(chunk, row);
	buffer_clear(&interner->scratch);

	const char *text = key->text(chunk, row, &interner->scratch);

	interner->failed |= interner->scratch.failed;
	return text ? (int64_t)intern_text(interner, text) : NO_VALUE;
}

/* That of a field in the list of values that ends at the row `last`, or NO_VALUE. */
static inline int64_t intern_field(struct interner *interner, const struct chunk *chunk,
				   uint32_t last, const char *name)
{
	const struct chunk_value *value = values_find(chunk, last, name);

	if (!value)
		return NO_VALUE;
	return interner_check(interner,
			      value_intern(interner->strings, chunk, value, &interner->scratch));
}
