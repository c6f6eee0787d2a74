#include "store/chunk.h"

#include "base/macros.h"
#include "store/schema.h"

/* For each table, and for the strings, what the numbers of one chunk have become in another. */
struct renumbering {
	uint32_t *of[TABLE_LIMIT];
	bool *wanted[TABLE_LIMIT]; /* which are to be merged at all; every one, if NULL */
};

struct chunk *chunk_new(void)
{
	struct chunk *chunk = calloc(1, sizeof(*chunk));

	if (!chunk)
		return NULL;
	for (size_t index = 0; index < schema_table_count; index++) {
		const struct table *table = &schema_tables[index];

		*table_rows(table, chunk) = row_set_make(table->row_size, table->key_size);
	}
	chunk_clear(chunk);
	if (chunk->failed) {
		chunk_free(chunk);
		return NULL;
	}
	return chunk;
}

void chunk_free(struct chunk *chunk)
{
	if (!chunk)
		return;
	for (size_t index = 0; index < schema_table_count; index++)
		row_set_free(table_rows(&schema_tables[index], chunk));
	string_pool_free(&chunk->strings);
	free(chunk);
}

void chunk_clear(struct chunk *chunk)
{
	chunk->failed = false;
	chunk->counts = NULL;
	string_pool_clear(&chunk->strings);
	for (size_t index = 0; index < schema_head.column_count; index++)
		column_set(&schema_head.columns[index], chunk, 0);
	for (size_t index = 0; index < schema_table_count; index++) {
		struct row_set *set = table_rows(&schema_tables[index], chunk);

		row_set_clear(set);
		if (schema_tables[index].first_row && !row_set_extend(set, 1))
			chunk->failed = true;
	}
}

static uint32_t number_or_fail(struct chunk *chunk, uint32_t number)
{
	if (number != ROW_NONE)
		return number;
	chunk->failed = true;
	return 0;
}

chunk_string chunk_add_string(struct chunk *chunk, const char *text)
{
	return number_or_fail(chunk, string_pool_intern(&chunk->strings, text, strlen(text)));
}

static bool supersedes(const struct table *table, const struct column *column, const void *kept,
		       const void *later)
{
	const struct column *subject = table_find_column(table, column->goes_with);

	if (subject && (column_get(subject, later) || column_get(subject, kept)))
		return column_get(subject, later) != 0;
	return column_get(column, later) != 0;
}

/* Takes what a later row with the same key knows. */
static void update_row(const struct table *table, void *kept, const void *later)
{
	for (size_t index = 0; index < table->column_count; index++) {
		const struct column *column = &table->columns[index];

		if (column->offset >= table->key_size && supersedes(table, column, kept, later))
			column_set(column, kept, column_get(column, later));
	}
}

static uint32_t append_row(struct row_set *set, const void *row)
{
	void *added = row_set_extend(set, 1);

	if (!added)
		return ROW_NONE;
	memcpy(added, row, set->row_size);
	return set->count - 1;
}

static const struct table *describe(const struct chunk *chunk, const struct row_set *table)
{
	const struct table *described = schema_tables;

	while (table_rows(described, chunk) != table)
		described++;
	return described;
}

uint32_t chunk_add_row(struct chunk *chunk, struct row_set *table, const void *row)
{
	if (table->key_size == 0)
		return number_or_fail(chunk, append_row(table, row));

	uint32_t count = table->count;
	uint32_t number = number_or_fail(chunk, row_set_intern(table, row));

	if (number > 0 && number < count && table->key_size < table->row_size)
		update_row(describe(chunk, table), row_set_at(table, number), row);
	return number;
}

static int compare_samples(const void *left, const void *right)
{
	const struct chunk_sample *a = left;
	const struct chunk_sample *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->cpu, b->cpu);
}

void chunk_sort(struct chunk *chunk)
{
	struct chunk_sample *samples = chunk->samples.items;

	/* Samples nearly always arrive in order, and looking is far cheaper than sorting. */
	for (uint32_t index = 1; index < chunk->samples.count; index++)
		if (samples[index].time < samples[index - 1].time) {
			qsort(samples, chunk->samples.count, sizeof(*samples), compare_samples);
			return;
		}
}

static void renumbering_free(struct renumbering *numbers)
{
	for (size_t tag = 0; tag < TABLE_LIMIT; tag++) {
		free(numbers->of[tag]);
		free(numbers->wanted[tag]);
	}
}

static bool is_wanted(const struct renumbering *numbers, enum table_tag tag, uint32_t number)
{
	return !numbers->wanted[tag] || numbers->wanted[tag][number];
}

static bool merge_strings(struct chunk *chunk, const struct chunk *later,
			  struct renumbering *numbers)
{
	uint32_t count = string_pool_count(&later->strings);
	uint32_t *renumbered = numbers->of[TABLE_STRINGS] = calloc(count, sizeof(*renumbered));

	if (!renumbered)
		return false;
	for (uint32_t number = 1; number < count; number++)
		if (is_wanted(numbers, TABLE_STRINGS, number))
			renumbered[number] = chunk_add_string(chunk, chunk_text(later, number));
	return true;
}

static uint64_t renumber(const struct renumbering *numbers, const struct column *column,
			 const void *row)
{
	uint64_t value = column_get(column, row);

	return column->refers_to ? numbers->of[column->refers_to][value] : value;
}

static bool merge_table(struct chunk *chunk, const struct chunk *later, const struct table *table,
			struct renumbering *numbers)
{
	const struct row_set *rows = table_rows(table, later);
	uint32_t *renumbered = numbers->of[table->tag] = calloc(rows->count + 1, sizeof(uint32_t));
	AUTO_FREE void *row = calloc(1, table->row_size);

	if (!renumbered || !row)
		return false;
	for (uint32_t number = table->first_row; number < rows->count; number++) {
		if (!is_wanted(numbers, table->tag, number))
			continue;
		for (size_t index = 0; index < table->column_count; index++) {
			const struct column *column = &table->columns[index];

			column_set(column, row,
				   renumber(numbers, column, row_set_at(rows, number)));
		}
		renumbered[number] = chunk_add_row(chunk, table_rows(table, chunk), row);
	}
	return true;
}

/* A merged chunk is described by the first that went into it, and lasts as long as the last. */
static void merge_head(struct chunk *chunk, const struct chunk *later,
		       const struct renumbering *numbers)
{
	if (chunk->since == 0 && chunk->until == 0)
		for (size_t index = 0; index < schema_head.column_count; index++) {
			const struct column *column = &schema_head.columns[index];

			column_set(column, chunk, renumber(numbers, column, later));
		}
	chunk->until = MAX(chunk->until, later->until);
}

static void merge(struct chunk *chunk, const struct chunk *later, struct renumbering *numbers)
{
	bool whole = merge_strings(chunk, later, numbers);

	if (whole)
		merge_head(chunk, later, numbers);
	for (size_t index = 0; whole && index < schema_table_count; index++)
		whole = merge_table(chunk, later, &schema_tables[index], numbers);
	if (!whole || later->failed)
		chunk->failed = true;
}

void chunk_merge(struct chunk *chunk, const struct chunk *later)
{
	CLEANUP(renumbering_free) struct renumbering numbers = { 0 };

	merge(chunk, later, &numbers);
}

static void want_references(struct renumbering *numbers, const struct table *table, const void *row)
{
	for (size_t index = 0; index < table->column_count; index++) {
		const struct column *column = &table->columns[index];

		if (column->refers_to)
			numbers->wanted[column->refers_to][column_get(column, row)] = true;
	}
}

/* References only ever lead backward, so one pass from the end finds all that is reached. */
static void want_all_reached(struct renumbering *numbers, const struct chunk *chunk)
{
	want_references(numbers, &schema_head, chunk);
	for (size_t index = schema_table_count; index-- > 0;) {
		const struct table *table = &schema_tables[index];
		const struct row_set *rows = table_rows(table, chunk);

		for (uint32_t number = rows->count; number-- > 0;)
			if (numbers->wanted[table->tag][number])
				want_references(numbers, table, row_set_at(rows, number));
	}
}

static bool want_nothing(struct renumbering *numbers, const struct chunk *chunk)
{
	numbers->wanted[TABLE_STRINGS] = calloc(string_pool_count(&chunk->strings), sizeof(bool));
	for (size_t index = 0; index < schema_table_count; index++) {
		const struct table *table = &schema_tables[index];

		numbers->wanted[table->tag] =
			calloc(table_rows(table, chunk)->count + 1, sizeof(bool));
		if (!numbers->wanted[table->tag])
			return false;
	}
	return numbers->wanted[TABLE_STRINGS] != NULL;
}

void chunk_merge_rows(struct chunk *chunk, const struct chunk *later, const struct row_set *table,
		      sample_filter *wants, const void *context)
{
	CLEANUP(renumbering_free) struct renumbering numbers = { 0 };

	if (!want_nothing(&numbers, later)) {
		chunk->failed = true;
		return;
	}

	bool *wanted = numbers.wanted[describe(later, table)->tag];

	for (uint32_t row = 0; row < table->count; row++)
		wanted[row] = wants(later, row, context);
	want_all_reached(&numbers, later);
	merge(chunk, later, &numbers);
}

void chunk_merge_samples(struct chunk *chunk, const struct chunk *later, sample_filter *wants,
			 const void *context)
{
	chunk_merge_rows(chunk, later, &later->samples.set, wants, context);
}
