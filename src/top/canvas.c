#include "top/canvas.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

typedef void cutter(struct buffer *buffer, const char *visible, size_t width);

void canvas_move(struct canvas *canvas, int row, int column)
{
	canvas->row = row;
	canvas->column = MAX(column, 0);
	canvas->limit = canvas->columns;
}

static const char *make_visible(struct canvas *canvas, const char *text)
{
	buffer_clear(&canvas->scratch);
	text_put_visible(&canvas->scratch, text);
	canvas->failed |= canvas->scratch.failed;
	return buffer_text(&canvas->scratch);
}

int canvas_measure(struct canvas *canvas, const char *text)
{
	size_t width = text_width(make_visible(canvas, text));

	return (int)MIN(width, SHRT_MAX);
}

static void put(struct canvas *canvas, enum style style, const char *text, cutter *cut)
{
	int room = MIN(canvas->limit, canvas->columns) - canvas->column;
	struct text_run run = { canvas->row, canvas->column,
				canvas->on_cursor ? STYLE_CURSOR : style, canvas->text.size };

	if (room <= 0 || canvas->row < 0 || canvas->row >= canvas->rows)
		return;
	cut(&canvas->text, make_visible(canvas, text), (size_t)room);
	buffer_put_zeros(&canvas->text, 1);
	if (canvas->text.failed || !array_append(&canvas->runs, run))
		canvas->failed = true;
	else
		canvas->column += (int)text_width(canvas->text.data + run.text);
}

void canvas_put(struct canvas *canvas, enum style style, const char *text)
{
	put(canvas, style, text, text_put_cut_end);
}

void canvas_put_path(struct canvas *canvas, enum style style, const char *path)
{
	put(canvas, style, path, text_put_cut_middle);
}

void canvas_printf(struct canvas *canvas, enum style style, const char *format, ...)
{
	char *text;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0) {
		canvas->failed = true;
	} else {
		canvas_put(canvas, style, text);
		free(text);
	}
	va_end(arguments);
}

void canvas_put_before(struct canvas *canvas, int end, enum style style, const char *text)
{
	int start = end - canvas_measure(canvas, text);

	canvas->column = MAX(canvas->column, start);
	canvas_put(canvas, style, text);
}

void canvas_free(struct canvas *canvas)
{
	array_free(&canvas->runs);
	buffer_free(&canvas->text);
	buffer_free(&canvas->scratch);
}
