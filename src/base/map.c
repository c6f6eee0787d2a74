#include "base/map.h"

#include "base/macros.h"

static size_t first_slot(const struct map *map, uint64_t key)
{
	return hash_bits(key, (unsigned)__builtin_ctzll(map->capacity));
}

/* The slot that holds `key`, or the free one where it would go. */
static struct map_entry *slot_for(const struct map *map, uint64_t key)
{
	size_t index = first_slot(map, key);

	while (map->slots[index].value && map->slots[index].key != key)
		index = (index + 1) & (map->capacity - 1);
	return &map->slots[index];
}

static bool grow(struct map *map)
{
	struct map grown = { .count = map->count,
			     .capacity = map->capacity ? map->capacity * 2 : 16 };

	grown.slots = calloc(grown.capacity, sizeof(*grown.slots));
	if (!grown.slots)
		return false;
	map_for_each(entry, map)
		*slot_for(&grown, entry->key) = *entry;
	free(map->slots);
	*map = grown;
	return true;
}

void *map_get(const struct map *map, uint64_t key)
{
	return map->count ? slot_for(map, key)->value : NULL;
}

bool map_put(struct map *map, uint64_t key, void *value)
{
	if (!map_get(map, key)) {
		if ((map->count + 1) * 2 > map->capacity && !grow(map))
			return false;
		map->count++;
	}
	*slot_for(map, key) = (struct map_entry){ key, value };
	return true;
}

/* A lookup stops at the first free slot, so entries that probed past this one move up. */
static void vacate(struct map *map, size_t hole)
{
	size_t mask = map->capacity - 1;

	for (size_t next = (hole + 1) & mask; map->slots[next].value; next = (next + 1) & mask) {
		size_t probed = (next - first_slot(map, map->slots[next].key)) & mask;

		if (probed >= ((next - hole) & mask)) {
			map->slots[hole] = map->slots[next];
			hole = next;
		}
	}
	map->slots[hole].value = NULL;
	map->count--;
}

void *map_remove(struct map *map, uint64_t key)
{
	void *value = map_get(map, key);

	if (value)
		vacate(map, (size_t)(slot_for(map, key) - map->slots));
	return value;
}

void map_remove_if(struct map *map, bool (*drop)(void *value, void *context), void *context)
{
	for (size_t index = 0; index < map->capacity; index++)
		while (map->slots[index].value && drop(map->slots[index].value, context))
			vacate(map, index);
}

void map_free(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}

void map_free_with_values(struct map *map)
{
	map_for_each(each, map)
		free(each->value);
	map_free(map);
}

struct map_entry *map_next(const struct map *map, const struct map_entry *previous)
{
	for (size_t index = previous ? (size_t)(previous - map->slots) + 1 : 0;
	     index < map->capacity; index++)
		if (map->slots[index].value)
			return &map->slots[index];
	return NULL;
}
