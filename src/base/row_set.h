/*
 * Fixed-size rows, each kept once and numbered from 0 in order of arrival. A row's first
 * `key_size` bytes identify it, padding included; the rest is the caller's to change.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ROW_NONE UINT32_MAX

struct row_set {
	void *rows; /* moves as the set grows */
	uint32_t count;
	uint32_t capacity;
	uint32_t row_size;
	uint32_t key_size;
	uint32_t *slots;
	uint32_t slot_count;
	uint32_t indexed; /* how many rows the slots cover */
};

/* A row_set, `set`, that can also be read as an array of `type`. */
#define ROW_SET(type)                   \
	union {                         \
		struct row_set set;     \
		struct {                \
			type *items;    \
			uint32_t count; \
		};                      \
	}

static inline struct row_set row_set_make(size_t row_size, size_t key_size)
{
	return (struct row_set){ .row_size = (uint32_t)row_size, .key_size = (uint32_t)key_size };
}

/* One whose rows are all key, and one whose key is what comes before `member`. */
#define row_set_of(type) row_set_make(sizeof(type), sizeof(type))
#define row_set_keyed(type, member) row_set_make(sizeof(type), offsetof(type, member))

static inline void *row_set_at(const struct row_set *set, uint32_t number)
{
	return (char *)set->rows + (size_t)number * set->row_size;
}

/* The number of the row with this key, which is added if new. ROW_NONE when memory runs out. */
uint32_t row_set_intern(struct row_set *set, const void *row);

/* The same without adding: ROW_NONE if there is no such row. */
uint32_t row_set_find(struct row_set *set, const void *key);

/* As row_set_intern(), but gives the row itself until the set next grows; or NULL. */
static inline void *row_set_get(struct row_set *set, const void *row)
{
	uint32_t number = row_set_intern(set, row);

	return number == ROW_NONE ? NULL : row_set_at(set, number);
}

enum {
	ROW_SET_BATCH = 64
};

/*
 * Starts fetching the rows of up to ROW_SET_BATCH keys, `stride` bytes apart, that are about to be
 * looked up. In a set that outgrows the caches, each lookup would otherwise wait for memory twice.
 */
void row_set_prefetch(const struct row_set *set, const void *keys, size_t stride, size_t count);

/* Adds zeroed rows without looking for duplicates, and returns the first, or NULL. */
void *row_set_extend(struct row_set *set, uint32_t count);

/* The same for one row, which the caller must fill in. */
static inline void *row_set_append(struct row_set *set)
{
	return set->count < set->capacity ? row_set_at(set, set->count++) : row_set_extend(set, 1);
}

/* Both leave the set empty and usable; clearing keeps its memory. */
void row_set_clear(struct row_set *set);
void row_set_free(struct row_set *set);
