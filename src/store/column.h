/* One column of a table as a run of varints, coded so that likely values are small numbers. */
#pragma once

#include "base/buffer.h"
#include "base/reader.h"
#include "chunk/schema.h"

/* The stored rows of a table: the first is row `table->first_row`. */
struct column_rows {
	const struct table_schema *table;
	char *first;
	uint32_t count;
};

bool column_is_zero(const struct column *column, const struct column_rows *rows);

/* Adds the coding and then the values to `output`. */
void column_encode(const struct column *column, const struct column_rows *rows,
		   struct buffer *output);

/* False unless `input` is exactly one value for each row, and each fits its field. */
bool column_decode(const struct column *column, const struct column_rows *rows,
		   struct reader input);
