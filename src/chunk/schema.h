/*
 * The tables of a chunk, described as data. Encoding, decoding, checking and merging all follow
 * this description, so a new table or column is one more row in schema.c.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "chunk/chunk.h"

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
	TABLE_RIVALS,
	TABLE_WAIT_SUMS,
	TABLE_WAIT_SPANS,
	TABLE_FIELDS = 25,
	TABLE_VALUES,
	TABLE_LIMIT
};

enum coding {
	CODING_PLAIN, /* the value */
	CODING_DELTA, /* how far it is from what the row before predicts */
	CODING_LANES, /* the same, among the rows that agree in the table's first column */
	CODING_FRESH, /* short for a value just above all earlier ones, as a new row's number is */
	CODING_CHAIN, /* short for the number of the row before */
	CODING_LIMIT
};

struct column {
	uint8_t tag;
	uint16_t offset;
	uint8_t width;
	enum coding coding;
	enum table_tag refers_to; /* if to its own table, then to an earlier row */
	uint8_t goes_with;        /* the tag of a column that this one qualifies */
};

struct table_schema {
	enum table_tag tag;
	size_t offset; /* of its row_set in a chunk */
	size_t row_size;
	size_t key_size;    /* 0 if rows are appended, not kept once */
	uint32_t first_row; /* 1 if row 0 means "none" */
	const struct column *columns;
	size_t column_count;
};

/* Each comes after those that it refers to. */
extern const struct table_schema schema_tables[];
extern const size_t schema_table_count;

/* The chunk's own fields, as a table whose only row is the struct chunk. */
extern const struct table_schema schema_head;

/* NULL for a tag that this version does not know. */
const struct table_schema *schema_find_table(uint64_t tag);
const struct column *schema_find_column(const struct table_schema *table, uint64_t tag);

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
