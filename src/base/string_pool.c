#include "base/string_pool.h"

#include <stdarg.h>
#include <stdio.h>
#include <xxhash.h>

enum {
	BYTE_LIMIT = 1 << 30
};

/* The slot that holds this string, or the free one where it would go. */
static uint32_t *slot_for(const struct string_pool *pool, const void *bytes, size_t length)
{
	uint32_t mask = pool->slot_count - 1;

	for (uint32_t index = (uint32_t)XXH3_64bits(bytes, length);; index++) {
		uint32_t *slot = &pool->slots[index & mask];

		if (!*slot || (string_pool_length(pool, *slot) == length &&
			       memcmp(string_pool_get(pool, *slot), bytes, length) == 0))
			return slot;
	}
}

static bool update_index(struct string_pool *pool)
{
	if (pool->ends.count >= pool->slot_count / 2) {
		uint32_t slot_count = 64U
				      << (32 - __builtin_clz((uint32_t)pool->ends.count / 32 | 1));
		uint32_t *slots = calloc(slot_count, sizeof(*slots));

		if (!slots)
			return false;
		free(pool->slots);
		pool->slots = slots;
		pool->slot_count = slot_count;
		pool->indexed = 0;
	}
	while (pool->indexed < pool->ends.count) {
		uint32_t number = ++pool->indexed;

		*slot_for(pool, string_pool_get(pool, number), string_pool_length(pool, number)) =
			number;
	}
	return true;
}

uint32_t string_pool_intern(struct string_pool *pool, const void *bytes, size_t length)
{
	if (length == 0)
		return 0;
	if (!update_index(pool))
		return ROW_NONE;

	uint32_t *slot = slot_for(pool, bytes, length);

	if (!*slot) {
		if (!string_pool_append(pool, bytes, length))
			return ROW_NONE;
		*slot = ++pool->indexed;
	}
	return *slot;
}

uint32_t string_pool_find(struct string_pool *pool, const void *bytes, size_t length)
{
	if (length == 0)
		return 0;
	return update_index(pool) ? *slot_for(pool, bytes, length) ?: ROW_NONE : ROW_NONE;
}

uint32_t string_pool_printf(struct string_pool *pool, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		return ROW_NONE;

	uint32_t number = string_pool_intern(pool, text, (size_t)length);

	free(text);
	return number;
}

bool string_pool_append(struct string_pool *pool, const void *bytes, size_t length)
{
	size_t end = pool->bytes.count + length + 1;

	if (end > BYTE_LIMIT || !array_reserve(&pool->bytes, end) ||
	    !array_append(&pool->ends, (uint32_t)end))
		return false;
	memcpy(pool->bytes.items + pool->bytes.count, bytes, length);
	pool->bytes.items[end - 1] = '\0';
	pool->bytes.count = end;
	return true;
}

void string_pool_clear(struct string_pool *pool)
{
	if (pool->indexed)
		memset(pool->slots, 0, pool->slot_count * sizeof(*pool->slots));
	pool->bytes.count = pool->ends.count = pool->indexed = 0;
}

void string_pool_free(struct string_pool *pool)
{
	array_free(&pool->bytes);
	array_free(&pool->ends);
	free(pool->slots);
	*pool = (struct string_pool){ 0 };
}
