#include "base/array.h"

#include <string.h>

#include "base/macros.h"

bool array_grow(void *items_address, size_t *capacity, size_t total, size_t item_size)
{
	size_t grown = MAX(total, *capacity * 2);
	void *items;

	memcpy(&items, items_address, sizeof(items));
	items = reallocarray(items, grown, item_size);
	if (!items)
		return false;
	memcpy(items_address, &items, sizeof(items));
	*capacity = grown;
	return true;
}

void array_open_gap(void *items, size_t *count, size_t index, size_t item_size)
{
	char *gap = (char *)items + index * item_size;

	memmove(gap + item_size, gap, (*count - index) * item_size);
	++*count;
}

void array_close_gap(void *items, size_t *count, size_t index, size_t length, size_t item_size)
{
	if (length == 0)
		return;

	char *gap = (char *)items + index * item_size;

	*count -= length;
	memmove(gap, gap + length * item_size, (*count - index) * item_size);
}
