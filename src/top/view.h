/* Draws a view state and its model on a canvas. */
#pragma once

#include "base/units.h"
#include "top/canvas.h"
#include "top/model.h"

/* Where things go on a screen of some size. From the top: */
struct screen_layout {
	int chart;        /* below the title */
	int chart_height; /* the ruler and its times follow */
	int crumbs;
	int headings;
	int page; /* the number of rows that follow */
	int status;
	int footer;
	int cells_left; /* the timeline's first column */
	int cell_count;
};

struct screen_layout view_layout(int rows, int columns);

/* All that is drawn. */
struct view {
	const struct view_state *state;
	const struct model *model;
	const char *origin; /* a few words on where the recording comes from, or NULL */
	int64_t now;
	int progress; /* of a read that is taking long, in percent; else -1 */
};

/* Scrolls the view state as little as keeps the cursor, or the end of a text, on the screen. */
void view_scroll(struct view_state *state, const struct model *model, int rows, int columns);

void view_draw(struct canvas *canvas, const struct view *view);

/* Its parts. */
void view_draw_load_chart(struct canvas *canvas, const struct view *view,
			  const struct screen_layout *layout);
void view_draw_listing(struct canvas *canvas, const struct view *view,
		       const struct screen_layout *layout);
void view_draw_help(struct canvas *canvas, size_t scroll);
size_t view_help_length(void);

/* In at most 9 columns. */
struct short_text figure_format(double figure, enum figure_unit unit);
