#include "top/listing.h"

#include <stdio.h>
#include <xxhash.h>

#include "render/answer.h"

int listing_add_heading(struct listing *listing, const char *title, enum figure_unit unit)
{
	if (listing->heading_count == MOST_FIGURES)
		return -1;

	struct heading *heading = &listing->headings[listing->heading_count];

	snprintf(heading->title, sizeof(heading->title), "%s", title);
	heading->unit = unit;
	return (int)listing->heading_count++;
}

uint32_t listing_add_text(struct listing *listing, const char *text)
{
	if (!text)
		return ROW_NONE;

	uint32_t string = string_pool_intern(&listing->strings, text, strlen(text));

	listing->failed |= string == ROW_NONE;
	return string;
}

const char *listing_text(const struct listing *listing, uint32_t string)
{
	return string == ROW_NONE ? NULL : string_pool_get(&listing->strings, string);
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
	return text ? XXH3_64bits_withSeed(text, strlen(text), seed) : seed + 1;
}

struct listing_row *listing_row(struct listing *listing, const char *name, const char *place,
				int32_t pid, uint32_t flags)
{
	struct listing_row key = { listing_add_text(listing, name),
				   listing_add_text(listing, place), pid, flags,
				   .parent = ROW_NONE };
	uint32_t count = listing->rows.count;

	if (count == 0 && !listing->rows.items)
		listing->rows.set = row_set_make(sizeof(key), offsetof(struct listing_row, id));

	uint32_t number = row_set_intern(&listing->rows.set, &key);

	listing->failed |= number == ROW_NONE;
	if (listing->failed)
		return NULL;

	struct listing_row *row = &listing->rows.items[number];

	if (number == count) {
		row->id = hash_text(name, hash_text(place, (uint64_t)flags << 32 | (uint32_t)pid));
		row->label = listing_add_text(listing, answer_name(name));
		for (size_t i = 0; i < MOST_FIGURES; i++)
			row->figures[i] = NO_FIGURE;
	}
	return listing->failed ? NULL : row;
}

void listing_row_add(struct listing_row *row, int figure, double amount)
{
	if (figure >= 0)
		row->figures[figure] =
			(isnan(row->figures[figure]) ? 0 : row->figures[figure]) + amount;
}

void listing_add_lines(struct listing *listing, const char *text)
{
	while (*text) {
		size_t length = strcspn(text, "\n");
		struct listing_row *row =
			listing_row(listing, NULL, NULL, listing->rows.count, ROW_END);

		if (!row)
			return;
		row->label = string_pool_intern(&listing->strings, text, length);
		listing->failed |= row->label == ROW_NONE;
		text += length + (text[length] == '\n');
	}
}

void listing_free(struct listing *listing)
{
	row_set_free(&listing->rows.set);
	string_pool_free(&listing->strings);
	coverage_free(&listing->coverage);
	*listing = (struct listing){ 0 };
}
