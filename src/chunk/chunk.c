#include "chunk/chunk.h"

#include "base/macros.h"
#include "chunk/schema.h"

struct chunk *chunk_new(void)
{
	struct chunk *chunk = calloc(1, sizeof(*chunk));

	if (!chunk)
		return NULL;
	schema_for_each(table)
		*table_rows(table, chunk) = row_set_make(table->row_size, table->key_size);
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
	schema_for_each(table)
		row_set_free(table_rows(table, chunk));
	string_pool_free(&chunk->strings);
	free(chunk);
}

void chunk_clear(struct chunk *chunk)
{
	chunk->failed = false;
	chunk->sum_step_ns = 0;
	string_pool_clear(&chunk->strings);
	table_for_each(column, &schema_head)
		column_set(column, chunk, 0);
	schema_for_each(table) {
		struct row_set *set = table_rows(table, chunk);

		row_set_clear(set);
		if (table->first_row && !row_set_extend(set, 1))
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

static bool supersedes(const struct table_schema *table, const struct column *column,
		       const void *kept, const void *later)
{
	const struct column *subject = schema_find_column(table, column->goes_with);

	if (subject && (column_get(subject, later) || column_get(subject, kept)))
		return column_get(subject, later) != 0;
	return column_get(column, later) != 0;
}

/* Takes what a later row with the same key knows. */
static void update_row(const struct table_schema *table, void *kept, const void *later)
{
	table_for_each(column, table)
		if (column->offset >= table->key_size && supersedes(table, column, kept, later))
			column_set(column, kept, column_get(column, later));
}

static uint32_t append_row(struct row_set *set, const void *row)
{
	void *added = row_set_append(set);

	if (!added)
		return ROW_NONE;
	memcpy(added, row, set->row_size);
	return set->count - 1;
}

uint32_t chunk_add_row(struct chunk *chunk, struct row_set *table, const void *row)
{
	if (table->key_size == 0)
		return number_or_fail(chunk, append_row(table, row));

	uint32_t count = table->count;
	uint32_t number = number_or_fail(chunk, row_set_intern(table, row));

	if (number > 0 && number < count && table->key_size < table->row_size)
		update_row(schema_describe(chunk, table), row_set_at(table, number), row);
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

void chunk_add_loss(struct chunk *chunk, enum loss_kind kind, uint64_t count)
{
	chunk_add(chunk, losses, chunk->since, chunk->until, count,
		  .kind = chunk_add_string(chunk, loss_name(kind)));
}

void chunk_add_sum(struct chunk *chunk, struct chunk_sample sum, uint64_t count)
{
	/* A fleet can have more than a row holds. The first row takes all of the period. */
	for (uint64_t part; count > 0 && !chunk->failed; count -= part, sum.period = 0) {
		part = MIN(count, UINT32_MAX);
		sum.repeats = (uint32_t)part - 1;
		chunk_add_row(chunk, &chunk->samples.set, &sum);
	}
}

bool chunk_same_recorder(const struct chunk *a, const struct chunk *b)
{
	return strcmp(chunk_text(a, a->host), chunk_text(b, b->host)) == 0 &&
	       strcmp(chunk_text(a, a->boot_id), chunk_text(b, b->boot_id)) == 0 &&
	       strcmp(chunk_text(a, a->scope), chunk_text(b, b->scope)) == 0;
}
