#include "chunk/schema.h"

const struct table_schema *schema_find_table(uint64_t tag)
{
	schema_for_each(table)
		if (table->tag == tag)
			return table;
	return NULL;
}

const struct column *schema_find_column(const struct table_schema *table, uint64_t tag)
{
	table_for_each(column, table)
		if (column->tag == tag)
			return column;
	return NULL;
}

const struct table_schema *schema_describe(const struct chunk *chunk, const struct row_set *rows)
{
	const struct table_schema *table = schema_tables;

	while (table_rows(table, chunk) != rows)
		table++;
	return table;
}

struct table_roles table_find_roles(const struct table_schema *table)
{
	struct table_roles roles = { .table = table };

	table_for_each(column, table)
		roles.of[column->role] = column;
	return roles;
}

/* 0 if no column has the role. */
static int64_t role_get(const struct table_roles *roles, enum column_role role, const void *row)
{
	return roles->of[role] ? (int64_t)column_get(roles->of[role], row) : 0;
}

static bool is_in_range(const struct row_filter *filter, const struct chunk *chunk,
			const struct table_roles *roles, const void *row)
{
	int64_t time = role_get(roles, ROLE_TIME, row);
	int64_t until = role_get(roles, ROLE_UNTIL, row);

	if (roles->of[ROLE_TIME])
		return time >= filter->since && time < filter->until;
	if (!roles->of[ROLE_PERIOD])
		return role_get(roles, ROLE_SINCE, row) < filter->until &&
		       (!until || until > filter->since);

	struct table_roles periods =
		table_find_roles(schema_find_table(roles->of[ROLE_PERIOD]->refers_to));
	uint32_t period = (uint32_t)role_get(roles, ROLE_PERIOD, row);

	return period && row_filter_selects(filter, chunk, &periods, period);
}

bool row_filter_selects(const struct row_filter *filter, const struct chunk *chunk,
			const struct table_roles *roles, uint32_t row)
{
	const void *fields = row_set_at(table_rows(roles->table, chunk), row);
	int64_t thread = role_get(roles, ROLE_THREAD, fields);
	bool is_wanted = roles->of[ROLE_CGROUP] && !thread
				 ? filter->cgroups[role_get(roles, ROLE_CGROUP, fields)]
				 : !roles->of[ROLE_THREAD] || filter->threads[thread];

	return is_wanted && is_in_range(filter, chunk, roles, fields);
}

static uint32_t count_of(const struct chunk *chunk, enum table_tag tag)
{
	return tag == TABLE_STRINGS ? string_pool_count(&chunk->strings)
				    : table_rows(schema_find_table(tag), chunk)->count;
}

static bool check_table(const struct chunk *chunk, const struct table_schema *table,
			const char *rows, uint32_t count)
{
	table_for_each(column, table) {
		if (!column->refers_to)
			continue;

		uint32_t limit = count_of(chunk, column->refers_to);

		for (uint32_t row = table->first_row; row < count; row++)
			if (column_get(column, rows + row * table->row_size) >=
			    (column->refers_to == table->tag ? row : limit))
				return false;
	}
	return true;
}

bool schema_check(const struct chunk *chunk)
{
	schema_for_each(table) {
		const struct row_set *set = table_rows(table, chunk);

		if (!check_table(chunk, table, set->rows, set->count))
			return false;
	}
	return check_table(chunk, &schema_head, (const char *)chunk, 1);
}

size_t schema_weigh(const struct chunk *chunk)
{
	size_t bytes = chunk->strings.bytes.count + chunk->strings.ends.count * sizeof(uint32_t);

	schema_for_each(table)
		bytes += table_rows(table, chunk)->count * table->row_size;
	return bytes;
}
