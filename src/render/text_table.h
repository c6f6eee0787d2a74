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

struct text_column {
	enum column_kind kind;
	size_t width;
};

struct text_table {
	ARRAY(struct text_column) columns;
	struct string_pool cells; /* the titles are the first row */
	struct buffer scratch;
	bool failed; /* memory ran out, which text_table_print() reports */
};

#define AUTO_TEXT_TABLE CLEANUP(text_table_release)

void text_table_add_column(struct text_table *table, const char *title, enum column_kind kind);
void text_table_put(struct text_table *table, const char *text);
void text_table_printf(struct text_table *table, const char *format, ...) PRINTF(2);

/* Cuts the widest text until a line fits in `width` columns; 0 is no limit. */
int text_table_print(struct text_table *table, FILE *stream, size_t width, struct hc_error *error);

void text_table_release(struct text_table *table);

/* The width of the terminal that `stream` writes to, or 0 if it is not one. */
size_t terminal_width(FILE *stream);
