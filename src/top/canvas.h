/*
 * A screenful as pieces of styled text, later ones over earlier. All text goes through here, where
 * it is made safe for a terminal and kept within the screen.
 */
#pragma once

#include "base/array.h"
#include "base/buffer.h"

enum style {
	STYLE_PLAIN,
	STYLE_FAINT,
	STYLE_STRONG,
	STYLE_ACCENT, /* keys, the sorted heading, and the window on the timeline */
	STYLE_GRAPH,
	STYLE_GOOD,
	STYLE_WARNING,
	STYLE_ALARM,
	STYLE_KERNEL,
	STYLE_CURSOR,
	STYLE_COUNT
};

struct text_run {
	int row;
	int column;
	enum style style;
	size_t text; /* where it begins in the canvas's text; a NUL ends it */
};

/* Set the size, and zero the rest. */
struct canvas {
	int rows;
	int columns;
	ARRAY(struct text_run) runs;
	struct buffer text;
	struct buffer scratch;
	bool failed; /* memory ran out */

	/* The pen. Text that would pass `limit` is cut. */
	int row;
	int column;
	int limit;
	bool on_cursor; /* overrides every style */
};

#define AUTO_CANVAS CLEANUP(canvas_free)

/* Puts the pen there, with the rest of the row before it. */
void canvas_move(struct canvas *canvas, int row, int column);

/* Both take any bytes, and move the pen. A path loses its middle and other text its end. */
void canvas_put(struct canvas *canvas, enum style style, const char *text);
void canvas_put_path(struct canvas *canvas, enum style style, const char *path);
void canvas_printf(struct canvas *canvas, enum style style, const char *format, ...) PRINTF(3);

/* Puts text so that it ends before the column `end`, but begins no earlier than the pen. */
void canvas_put_before(struct canvas *canvas, int end, enum style style, const char *text);

/* The columns that the text would take. */
int canvas_measure(struct canvas *canvas, const char *text);

void canvas_free(struct canvas *canvas);
