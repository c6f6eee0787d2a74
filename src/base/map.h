/* A hash map from 64-bit keys to pointers, which it does not own. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
	uint64_t key;
	void *value; /* NULL in a free slot */
};

struct map {
	struct map_entry *slots;
	size_t count;
	size_t capacity;
};

void *map_get(const struct map *map, uint64_t key);

/* Adds or replaces. False when memory runs out, which replacing never does. */
bool map_put(struct map *map, uint64_t key, void *value);

/* Returns the value that was there, or NULL. */
void *map_remove(struct map *map, uint64_t key);

/* Removes each entry for which `drop` says true. It may be asked twice about one that it keeps. */
void map_remove_if(struct map *map, bool (*drop)(void *value, void *context), void *context);

void map_free(struct map *map);
void map_free_with_values(struct map *map); /* by free() */

/* Declares `entry`, a pointer to each entry in turn. The body must not add or remove any. */
#define map_for_each(entry, map) \
	for (struct map_entry *entry = map_next(map, NULL); entry; (entry) = map_next(map, entry))

struct map_entry *map_next(const struct map *map, const struct map_entry *previous);
