/*
 * A table for people. Add the columns, then the cells row by row. A cell may hold any bytes, and
 * is made safe for a terminal. A zeroed table is empty.
 */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/string_pool.h"

enum column_kind {
	COLUMN_NUMBER, /* to the right, and never cut */
	COLUMN_FIXED,  /* to the left, like the rest, and never cut */
	COLUMN_TEXT,   /* loses its end when room is short */
	COLUMN_PATH,   /* loses its middle */
};

struct column {
	enum column_kind kind;
	size_t width;
};

struct table {
	ARRAY(struct column) columns;
	struct string_pool cells; /* the titles are the first row */
	struct buffer scratch;
	bool failed; /* memory ran out, which table_print() reports */
};

#define AUTO_TABLE CLEANUP(table_release)

void table_add_column(struct table *table, const char *title, enum column_kind kind);
void table_put(struct table *table, const char *text);
void table_printf(struct table *table, const char *format, ...) PRINTF(2);

/* Cuts the widest text until a line fits in `width` columns; 0 is no limit. */
int table_print(struct table *table, FILE *stream, size_t width, struct hc_error *error);

void table_release(struct table *table);

/* The width of the terminal that `stream` writes to, or 0 if it is not one. */
size_t terminal_width(FILE *stream);
