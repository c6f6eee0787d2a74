/* Byte strings, each kept once and numbered from 1. Number 0 is "". A zeroed pool is empty. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/array.h"
#include "base/macros.h"
#include "base/row_set.h"

struct string_pool {
	ARRAY(char) bytes;    /* the strings, each followed by a NUL */
	ARRAY(uint32_t) ends; /* where each string's successor begins */
	uint32_t *slots;
	uint32_t slot_count;
	uint32_t indexed;
};

/* The string's number, or ROW_NONE when memory runs out. `bytes` must not lie in this pool. */
uint32_t string_pool_intern(struct string_pool *pool, const void *bytes, size_t length);

/* The same without adding: ROW_NONE if there is no such string. */
uint32_t string_pool_find(struct string_pool *pool, const void *bytes, size_t length);

/* Those two for a C string. */
static inline uint32_t string_pool_add(struct string_pool *pool, const char *text)
{
	return string_pool_intern(pool, text, strlen(text));
}

static inline uint32_t string_pool_lookup(struct string_pool *pool, const char *text)
{
	return string_pool_find(pool, text, strlen(text));
}

/* Interns formatted text. */
uint32_t string_pool_printf(struct string_pool *pool, const char *format, ...) PRINTF(2);

/* Gives a string the next number without looking for a duplicate. */
bool string_pool_append(struct string_pool *pool, const void *bytes, size_t length);

/* One more than the highest number. */
static inline uint32_t string_pool_count(const struct string_pool *pool)
{
	return (uint32_t)pool->ends.count + 1;
}

/* NUL-terminated, and borrowed until the pool next changes. */
static inline const char *string_pool_get(const struct string_pool *pool, uint32_t number)
{
	return number ? pool->bytes.items + (number > 1 ? pool->ends.items[number - 2] : 0) : "";
}

static inline size_t string_pool_length(const struct string_pool *pool, uint32_t number)
{
	if (number == 0)
		return 0;
	return pool->ends.items[number - 1] - (number > 1 ? pool->ends.items[number - 2] : 0) - 1;
}

/* Both leave the pool empty and usable; clearing keeps its memory. */
void string_pool_clear(struct string_pool *pool);
void string_pool_free(struct string_pool *pool);
