#include "chunk/copier.h"

#include <string.h>

static bool make_slots(struct copier *copier, enum table_tag tag, uint32_t count, uint32_t first)
{
	uint32_t *slots = reallocarray(copier->copies[tag], count + 1, sizeof(*slots));

	if (!slots)
		return false;
	memset(slots, 0xff, count * sizeof(*slots));
	if (first)
		slots[0] = 0;
	copier->copies[tag] = slots;
	return true;
}

bool copier_begin(struct copier *copier, const struct chunk *from)
{
	bool made = make_slots(copier, TABLE_STRINGS, string_pool_count(&from->strings), 1);

	copier->from = from;
	schema_for_each(table) {
		void **scratch = &copier->scratch[table->tag];

		*scratch = *scratch ?: calloc(1, table->row_size);
		made &= *scratch && make_slots(copier, table->tag, table_rows(table, from)->count,
					       table->first_row);
	}
	copier->to->failed |= !made || from->failed;
	return made;
}

void copier_free(struct copier *copier)
{
	for (size_t tag = 0; tag < TABLE_LIMIT; tag++) {
		free(copier->copies[tag]);
		free(copier->scratch[tag]);
	}
	array_free(&copier->pending);
}

static void translate(struct copier *copier, const struct table_schema *table, const void *row,
		      void *copy)
{
	table_for_each(column, table) {
		uint64_t value = column_get(column, row);

		column_set(column, copy,
			   column->refers_to
				   ? copier_copy(copier, column->refers_to, (uint32_t)value)
				   : value);
	}
}

static uint32_t add_row(struct copier *copier, const struct table_schema *table, const void *row)
{
	translate(copier, table, row, copier->scratch[table->tag]);
	return chunk_add_row(copier->to, table_rows(table, copier->to),
			     copier->scratch[table->tag]);
}

uint32_t copier_add(struct copier *copier, enum table_tag tag, const void *row)
{
	return add_row(copier, schema_find_table(tag), row);
}

/* The row of its own table that a row refers to, as a stack does to its caller; or 0. */
static uint32_t parent_of(const struct table_schema *table, const void *row)
{
	table_for_each(column, table)
		if (column->refers_to == table->tag)
			return (uint32_t)column_get(column, row);
	return 0;
}

/* Parents come first, and without recursion, since a file can chain a million of them. */
static void copy_row(struct copier *copier, const struct table_schema *table, uint32_t row)
{
	const struct row_set *rows = table_rows(table, copier->from);
	uint32_t *copies = copier->copies[table->tag];
	size_t floor = copier->pending.count;

	do {
		if (!array_append(&copier->pending, row)) {
			copier->to->failed = true;
			copies[row] = 0;
			break;
		}
		row = parent_of(table, row_set_at(rows, row));
	} while (row && copies[row] == ROW_NONE);
	while (copier->pending.count > floor) {
		row = copier->pending.items[--copier->pending.count];
		copies[row] = add_row(copier, table, row_set_at(rows, row));
	}
}

uint32_t copier_copy(struct copier *copier, enum table_tag tag, uint32_t row)
{
	uint32_t *copy = copier_slot(copier, tag, row);

	if (*copy == ROW_NONE && tag == TABLE_STRINGS)
		*copy = chunk_add_string(copier->to, chunk_text(copier->from, row));
	else if (*copy == ROW_NONE)
		copy_row(copier, schema_find_table(tag), row);
	return *copy;
}

void copier_copy_all(struct copier *copier, enum table_tag tag)
{
	const struct table_schema *table = schema_find_table(tag);

	for (uint32_t row = table->first_row; row < table_rows(table, copier->from)->count; row++)
		if (*copier_slot(copier, tag, row) == ROW_NONE)
			copy_row(copier, table, row);
}

void copier_copy_head(struct copier *copier)
{
	struct chunk *to = copier->to;

	if (to->since == 0 && to->until == 0)
		translate(copier, &schema_head, copier->from, to);
	to->until = MAX(to->until, copier->from->until);
}
