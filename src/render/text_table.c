#include "render/text_table.h"

#include <stdarg.h>
#include <sys/ioctl.h>

#include "base/text.h"

enum {
	GUTTER = 2,
	NARROWEST_TEXT = 8,
};

void text_table_add_column(struct text_table *table, const char *title, enum column_kind kind)
{
	table->failed |= !array_append(&table->columns, (struct text_column){ .kind = kind });
	text_table_put(table, title);
}

void text_table_put(struct text_table *table, const char *text)
{
	if (table->failed)
		return;

	size_t index = (string_pool_count(&table->cells) - 1) % table->columns.count;
	struct text_column *column = &table->columns.items[index];

	buffer_clear(&table->scratch);
	text_put_visible(&table->scratch, text);

	const char *visible = buffer_text(&table->scratch);
	size_t width = text_width(visible);

	column->width = MAX(column->width, width);
	table->failed = table->scratch.failed ||
			!string_pool_append(&table->cells, visible, table->scratch.size);
}

void text_table_printf(struct text_table *table, const char *format, ...)
{
	va_list values;
	char *text;

	va_start(values, format);
	int length = vasprintf(&text, format, values);
	va_end(values);
	if (length < 0) {
		table->failed = true;
		return;
	}
	text_table_put(table, text);
	free(text);
}

static void fit(struct text_table *table, size_t width)
{
	size_t total = (table->columns.count - 1) * GUTTER;

	array_for_each(column, &table->columns)
		total += column->width;
	for (; total > width; total--) {
		struct text_column *widest = NULL;

		array_for_each(column, &table->columns)
			if (column->kind >= COLUMN_TEXT &&
			    column->width > (widest ? widest->width : NARROWEST_TEXT))
				widest = column;
		if (!widest)
			return;
		widest->width--;
	}
}

static void print_row(struct text_table *table, uint32_t cell, FILE *stream)
{
	/* Blanks are owed until text follows them, so that no line ends in any. */
	size_t owed = 0;

	array_for_each(column, &table->columns) {
		buffer_clear(&table->scratch);
		(column->kind == COLUMN_PATH ? text_put_cut_middle : text_put_cut_end)(
			&table->scratch, string_pool_get(&table->cells, cell++), column->width);

		const char *text = buffer_text(&table->scratch);
		size_t padding = column->width - text_width(text);
		size_t before = column->kind == COLUMN_NUMBER ? padding : 0;

		table->failed |= table->scratch.failed;
		owed += before;
		if (*text) {
			fprintf(stream, "%*s%s", (int)owed, "", text);
			owed = 0;
		}
		owed += padding - before + GUTTER;
	}
	fputc('\n', stream);
}

int text_table_print(struct text_table *table, FILE *stream, size_t width, struct hc_error *error)
{
	uint32_t end = string_pool_count(&table->cells);
	uint32_t step = (uint32_t)table->columns.count;

	if (width)
		fit(table, width);
	for (uint32_t cell = 1; !table->failed && step && cell + step <= end; cell += step)
		print_row(table, cell, stream);
	return table->failed ? error_memory(error) : 0;
}

void text_table_release(struct text_table *table)
{
	array_free(&table->columns);
	string_pool_free(&table->cells);
	buffer_free(&table->scratch);
}

size_t terminal_width(FILE *stream)
{
	struct winsize size;

	return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}
