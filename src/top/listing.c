#include "top/listing.h"

#include <stdio.h>
#include <xxhash.h>

#include "render/answer.h"

int sheet_add_heading(struct sheet *sheet, const char *title, enum figure_unit unit)
{
	if (sheet->heading_count == MOST_FIGURES)
		return -1;

	struct heading *heading = &sheet->headings[sheet->heading_count];

	snprintf(heading->title, sizeof(heading->title), "%s", title);
	heading->unit = unit;
	return (int)sheet->heading_count++;
}

uint32_t sheet_add_text(struct sheet *sheet, const char *text)
{
	if (!text)
		return ROW_NONE;

	uint32_t string = string_pool_intern(&sheet->strings, text, strlen(text));

	sheet->failed |= string == ROW_NONE;
	return string;
}

const char *sheet_text(const struct sheet *sheet, uint32_t string)
{
	return string == ROW_NONE ? NULL : string_pool_get(&sheet->strings, string);
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
	return text ? XXH3_64bits_withSeed(text, strlen(text), seed) : seed + 1;
}

struct sheet_row *sheet_row(struct sheet *sheet, const char *name, const char *place, int32_t pid,
			    uint32_t flags)
{
	struct sheet_row key = { sheet_add_text(sheet, name), sheet_add_text(sheet, place), pid,
				 flags, .parent = ROW_NONE };
	uint32_t count = sheet->rows.count;

	if (count == 0 && !sheet->rows.items)
		sheet->rows.set = row_set_make(sizeof(key), offsetof(struct sheet_row, id));

	uint32_t number = row_set_intern(&sheet->rows.set, &key);

	sheet->failed |= number == ROW_NONE;
	if (sheet->failed)
		return NULL;

	struct sheet_row *row = &sheet->rows.items[number];

	if (number == count) {
		row->id = hash_text(name, hash_text(place, (uint64_t)flags << 32 | (uint32_t)pid));
		row->label = sheet_add_text(sheet, answer_name(name));
		for (size_t i = 0; i < MOST_FIGURES; i++)
			row->figures[i] = NO_FIGURE;
	}
	return sheet->failed ? NULL : row;
}

void sheet_row_add(struct sheet_row *row, int figure, double amount)
{
	if (figure >= 0)
		row->figures[figure] =
			(isnan(row->figures[figure]) ? 0 : row->figures[figure]) + amount;
}

void sheet_add_lines(struct sheet *sheet, const char *text)
{
	while (*text) {
		size_t length = strcspn(text, "\n");
		struct sheet_row *row = sheet_row(sheet, NULL, NULL, sheet->rows.count, ROW_END);

		if (!row)
			return;
		row->label = string_pool_intern(&sheet->strings, text, length);
		sheet->failed |= row->label == ROW_NONE;
		text += length + (text[length] == '\n');
	}
}

void sheet_free(struct sheet *sheet)
{
	row_set_free(&sheet->rows.set);
	string_pool_free(&sheet->strings);
	coverage_free(&sheet->coverage);
	*sheet = (struct sheet){ 0 };
}
