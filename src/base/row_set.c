#include "base/row_set.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/macros.h"

enum {
	ROW_LIMIT = 1 << 30
};

/*
 * A slot holds a row's number plus one in the bits that also number the slots, and the rest of its
 * key's hash above those. Most rows with other keys are thus passed over without being fetched.
 */
static uint32_t row_in(const struct row_set *set, uint32_t slot)
{
	return (slot & (set->slot_count - 1)) - 1;
}

static uint32_t slot_of(const struct row_set *set, uint32_t hash, uint32_t row)
{
	return (hash & ~(set->slot_count - 1)) | (row + 1);
}

static uint32_t hash_of(const struct row_set *set, const void *key)
{
	return (uint32_t)XXH3_64bits(key, set->key_size);
}

/* The slot that holds this key, or the free one where it would go. */
static uint32_t *slot_for(const struct row_set *set, const void *key, uint32_t hash)
{
	uint32_t mask = set->slot_count - 1;

	for (uint32_t index = hash;; index++) {
		uint32_t *slot = &set->slots[index & mask];

		if (!*slot || ((*slot ^ hash) <= mask && memcmp(row_set_at(set, row_in(set, *slot)),
								key, set->key_size) == 0))
			return slot;
	}
}

/* The index is built on demand, so that a set that is only read never pays for one. */
static bool update_index(struct row_set *set)
{
	if (set->count >= set->slot_count / 2) {
		uint32_t slot_count = MAX(set->slot_count, 32);

		while (set->count >= slot_count / 2)
			slot_count *= 2;

		uint32_t *slots = calloc(slot_count, sizeof(*slots));

		if (!slots)
			return false;
		free(set->slots);
		set->slots = slots;
		set->slot_count = slot_count;
		set->indexed = 0;
	}
	for (; set->indexed < set->count; set->indexed++) {
		const void *row = row_set_at(set, set->indexed);
		uint32_t hash = hash_of(set, row);

		*slot_for(set, row, hash) = slot_of(set, hash, set->indexed);
	}
	return true;
}

uint32_t row_set_intern(struct row_set *set, const void *row)
{
	if (!update_index(set))
		return ROW_NONE;

	uint32_t hash = hash_of(set, row);
	uint32_t *slot = slot_for(set, row, hash);

	if (!*slot) {
		void *added = row_set_append(set);

		if (!added)
			return ROW_NONE;
		memcpy(added, row, set->row_size);
		*slot = slot_of(set, hash, set->indexed++);
	}
	return row_in(set, *slot);
}

uint32_t row_set_find(struct row_set *set, const void *key)
{
	return update_index(set) ? row_in(set, *slot_for(set, key, hash_of(set, key))) : ROW_NONE;
}

void row_set_prefetch(const struct row_set *set, const void *keys, size_t stride, size_t count)
{
	uint32_t hashes[ROW_SET_BATCH];
	uint32_t mask = set->slot_count - 1;

	if (!set->slots)
		return;
	for (size_t index = 0; index < count; index++) {
		hashes[index] = hash_of(set, (const char *)keys + index * stride);
		__builtin_prefetch(&set->slots[hashes[index] & mask]);
	}
	for (size_t index = 0; index < count; index++) {
		uint32_t place = hashes[index];

		while (set->slots[place & mask] &&
		       (set->slots[place & mask] ^ hashes[index]) > mask)
			place++;
		if (set->slots[place & mask])
			__builtin_prefetch(row_set_at(set, row_in(set, set->slots[place & mask])));
	}
}

void *row_set_extend(struct row_set *set, uint32_t count)
{
	if (count >= ROW_LIMIT - set->count)
		return NULL;
	if (set->count + count > set->capacity || !set->rows) {
		uint32_t capacity = MAX(set->count + count, MAX(set->capacity * 2, 8));
		void *rows = reallocarray(set->rows, capacity, set->row_size);

		if (!rows)
			return NULL;
		set->rows = rows;
		set->capacity = capacity;
	}

	void *first = row_set_at(set, set->count);

	set->count += count;
	return memset(first, 0, (size_t)count * set->row_size);
}

void row_set_clear(struct row_set *set)
{
	if (set->indexed)
		memset(set->slots, 0, set->slot_count * sizeof(*set->slots));
	set->count = set->indexed = 0;
}

void row_set_free(struct row_set *set)
{
	free(set->rows);
	free(set->slots);
	*set = row_set_make(set->row_size, set->key_size);
}
