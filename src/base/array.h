/* Growable arrays. A zeroed one is empty. Growing one moves its items. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY(type)              \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

#define ARRAY_ITEM_SIZE(array) sizeof(__typeof__(*(array)->items))

/* Makes room for `total` items. False when memory runs out. */
#define array_reserve(array, total)      \
	((total) <= (array)->capacity || \
	 array_grow(&(array)->items, &(array)->capacity, total, ARRAY_ITEM_SIZE(array)))

/* The same, and sets each byte of those items. The count stays as it is. */
#define array_fill(array, total, byte)                \
	(array_reserve(array, (size_t)(total) + 1) && \
	 memset((array)->items, byte, (total)*ARRAY_ITEM_SIZE(array)))

/* Adds a value, which may be a compound literal, at the end. False when memory runs out. */
#define array_append(array, ...)                     \
	(array_reserve(array, (array)->count + 1) && \
	 ((array)->items[(array)->count] = (__VA_ARGS__), (array)->count++, true))

/* Adds a value before the item at `index`. False when memory runs out. */
#define array_insert(array, index, ...)                                          \
	({                                                                       \
		size_t index_ = (index);                                         \
		__typeof__(*(array)->items) item_ = (__VA_ARGS__);               \
		array_reserve(array, (array)->count + 1) &&                      \
			(array_open_gap((array)->items, &(array)->count, index_, \
					ARRAY_ITEM_SIZE(array)),                 \
			 (array)->items[index_] = item_, true);                  \
	})

/* Removes `length` items, from `index` on, and keeps the others in order. */
#define array_remove(array, index, length) \
	array_close_gap((array)->items, &(array)->count, index, length, ARRAY_ITEM_SIZE(array))

#define array_sort(array, compare)                                                               \
	((array)->count ? qsort((array)->items, (array)->count, ARRAY_ITEM_SIZE(array), compare) \
			: (void)0)

/*
 * Binary search: how many values of `index`, from 0 up to `count`, make `condition` true. Those
 * that do must all come first.
 */
#define partition_point(count, index, condition)                  \
	({                                                        \
		size_t low_ = 0;                                  \
		for (size_t high_ = (count); low_ < high_;) {     \
			size_t index = low_ + (high_ - low_) / 2; \
			if (condition)                            \
				low_ = index + 1;                 \
			else                                      \
				high_ = index;                    \
		}                                                 \
		low_;                                             \
	})

/* In an array that is sorted by `member`, the index of the first item with at least `value`. */
#define array_lower_bound(array, member, value) \
	partition_point((array)->count, middle_, (array)->items[middle_].member < (value))

/* The same for the first with more than `value`. */
#define array_upper_bound(array, member, value) \
	partition_point((array)->count, middle_, (array)->items[middle_].member <= (value))

#define array_last(array) (&(array)->items[(array)->count - 1])

#define array_free(array)                                     \
	(free((void *)(array)->items), (array)->items = NULL, \
	 (array)->count = (array)->capacity = 0)

/* Declares `item`, a pointer to each item in turn. */
#define array_for_each(item, array)                              \
	for (__typeof__(*(array)->items) *item = (array)->items; \
	     (item) && (item) < (array)->items + (array)->count; (item)++)

bool array_grow(void *items_address, size_t *capacity, size_t total, size_t item_size);
void array_open_gap(void *items, size_t *count, size_t index, size_t item_size);
void array_close_gap(void *items, size_t *count, size_t index, size_t length, size_t item_size);
