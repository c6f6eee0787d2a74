/*
 * The tables of a chunk, described as data. Encoding, checking, merging, selecting, snapshots and
 * summaries all follow this description, so a new table or column is rows in schema_tables.c.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "chunk/tables.h"

/* These numbers are on disk, as are the tags of columns and the codings. None is ever reused. */
enum table_tag {
	TABLE_NONE,
	TABLE_STRINGS,
	TABLE_HEAD,
	TABLE_EVENTS,
	TABLE_BINARIES,
	TABLE_FRAMES,
	TABLE_STACKS,
	TABLE_CGROUPS,
	TABLE_THREADS,
	TABLE_TASKS,
	TABLE_NAMES,
	TABLE_SAMPLES,
	TABLE_LOSSES,
	TABLE_MEASURES,
	TABLE_SERIES,
	TABLE_READINGS,
	TABLE_MARKS = 17,
	TABLE_WAIT_PERIODS = 19,
	TABLE_THREAD_TIMES,
	TABLE_CONTENDERS,
	TABLE_WAIT_SUMS,
	TABLE_WAIT_SPANS,
	TABLE_FIELDS = 25,
	TABLE_VALUES,
	TABLE_LIMIT
};

#define TABLE_BIT(tag) (UINT64_C(1) << (tag))

enum coding {
	CODING_PLAIN, /* the value */
	CODING_DELTA, /* how far it is from what the row before predicts */
	CODING_KEYED, /* the same, among the rows that agree in the table's first column */
	CODING_FRESH, /* short for a value just above all earlier ones, as a new row's number is */
	CODING_CHAIN, /* short for the number of the row before */
};

enum column_unit {
	UNIT_NONE,
	UNIT_TIME, /* wall-clock nanoseconds */
	UNIT_NANOSECONDS,
	UNIT_MICROSECONDS,
	UNIT_COUNT,
	UNIT_VARIES, /* the row's event or measure says */
	UNIT_ADDRESS,
	UNIT_FLAGS,
	UNIT_FRAME_NAME, /* a string that a stack can repeat in each of its frames */
};

/* When and whose a row is. A table with no time holds only what other rows refer to. */
enum column_role {
	ROLE_NONE,
	ROLE_TIME, /* an instant */
	ROLE_SINCE,
	ROLE_UNTIL,  /* where it is 0 or the table has none, the row still lasts */
	ROLE_PERIOD, /* refers to a row that has the times */
	ROLE_THREAD,
	ROLE_CGROUP, /* counts in a row that has no thread */
	ROLE_LIMIT
};

struct column {
	uint8_t tag;
	const char *name;
	uint16_t offset;
	uint8_t width;
	bool is_signed;
	enum coding coding;       /* CODING_PLAIN unless given */
	enum table_tag refers_to; /* if to its own table, then to an earlier row */
	enum column_unit unit;
	enum column_role role;
	uint8_t goes_with; /* the tag of a column that this one qualifies */
};

/* What remains of a table when history is summed by the minute or the hour. */
enum summary_rule {
	SUMMARY_DROPS, /* but for the rows that others refer to */
	SUMMARY_KEEPS,
	SUMMARY_ADDS_UP, /* store/summary.c knows how */
};

struct table_schema {
	enum table_tag tag;
	const char *name;
	size_t offset; /* of its row_set in a chunk */
	size_t row_size;
	size_t key_size;    /* 0 if rows are appended, not kept once */
	uint32_t first_row; /* 1 if row 0 means "none" */
	const struct column *columns;
	size_t column_count;
	enum summary_rule in_summary;
};

/* Each comes after those that it refers to. */
extern const struct table_schema schema_tables[];
extern const size_t schema_table_count;

/* Each declares its first argument. */
#define schema_for_each(table)                                 \
	for (const struct table_schema *table = schema_tables; \
	     table < schema_tables + schema_table_count; table++)
#define table_for_each(column_, table)                        \
	for (const struct column *column_ = (table)->columns; \
	     column_ < (table)->columns + (table)->column_count; column_++)

/* The chunk's own fields, as a table whose only row is the struct chunk. */
extern const struct table_schema schema_head;

/* NULL for a tag that this version does not know. */
const struct table_schema *schema_find_table(uint64_t tag);
const struct column *schema_find_column(const struct table_schema *table, uint64_t tag);

/* The description of one of the chunk's tables. */
const struct table_schema *schema_describe(const struct chunk *chunk, const struct row_set *rows);

/* A table's columns by their roles. */
struct table_roles {
	const struct table_schema *table;
	const struct column *of[ROLE_LIMIT]; /* NULL where it has none */
};

struct table_roles table_find_roles(const struct table_schema *table);

static inline bool table_has_time(const struct table_roles *roles)
{
	return roles->of[ROLE_TIME] || roles->of[ROLE_SINCE] || roles->of[ROLE_PERIOD];
}

/* A range, and for each of a chunk's threads and cgroups whether it is wanted. */
struct row_filter {
	int64_t since;
	int64_t until;
	const bool *threads;
	const bool *cgroups;
};

/* Whether a row overlaps the range, and is of a thread or cgroup that is wanted, if of any. */
bool row_filter_selects(const struct row_filter *filter, const struct chunk *chunk,
			const struct table_roles *roles, uint32_t row);

/* Whether every reference in the chunk leads to a string or a row. */
bool schema_check(const struct chunk *chunk);

/* The bytes that the chunk's rows and strings fill in memory. */
size_t schema_weigh(const struct chunk *chunk);

/* As strchr() does, this leaves it to the caller not to change what it was given as const. */
static inline struct row_set *table_rows(const struct table_schema *table,
					 const struct chunk *chunk)
{
	return (struct row_set *)((char *)chunk + table->offset);
}

/* Signed fields are read as unsigned ones of the same width. */
static inline uint64_t column_get(const struct column *column, const void *row)
{
	const void *field = (const char *)row + column->offset;

	if (column->width == sizeof(uint32_t))
		return *(const uint32_t *)field;
	return column->width == sizeof(uint64_t) ? *(const uint64_t *)field
						 : *(const uint16_t *)field;
}

static inline void column_set(const struct column *column, void *row, uint64_t value)
{
	void *field = (char *)row + column->offset;

	if (column->width == sizeof(uint32_t))
		*(uint32_t *)field = (uint32_t)value;
	else if (column->width == sizeof(uint64_t))
		*(uint64_t *)field = value;
	else
		*(uint16_t *)field = (uint16_t)value;
}
