/* The rows: figures on the left, as many as fit, and then the names. */
#include <stdio.h>

#include "render/answer.h"
#include "top/view.h"

#define LEAST_FULL_METER 0.1
#define SLIGHT_STALL 0.01
#define NOTABLE_STALL 0.1
#define GRAVE_STALL 0.4

enum {
	NARROWEST_NAMES = 24,
	ROOMY_NAMES = 32, /* what they keep before meters and wider spacing get any */
	METER_WIDTH = 10,
	WIDEST_NOTES = 40,
};

struct grid {
	int widths[MOST_FIGURES]; /* with the space before each; 0 if it is left out */
	int left_out;
	int metered;    /* the figure that meters follow, or -1 */
	int names;      /* the column at which they begin */
	int notes;      /* the same, or the screen's width if there are none */
	double fullest; /* the figure of a full meter */
};

static struct short_text format_large(double figure, const char *unit)
{
	const char *prefix = " kMGTPE";
	struct short_text text;

	for (; figure >= 999.5 && prefix[1]; prefix++)
		figure /= 1000;
	snprintf(text.text, sizeof(text.text), "%.*f%.*s%s",
		 figure > 0 && figure < 9.95 && (*unit || *prefix != ' '), figure, *prefix != ' ',
		 prefix, unit);
	return text;
}

struct short_text figure_format(double figure, enum figure_unit unit)
{
	struct short_text text = { "-" };

	if (!isfinite(figure))
		return text;
	switch (unit) {
	case FIGURE_LOAD:
	case FIGURE_STALL:
		if (figure < 9.9995)
			return answer_percent(figure * 100);
		if (figure >= 999)
			return format_large(figure * 100, "%");
		snprintf(text.text, sizeof(text.text), "%.0f%%", figure * 100);
		break;
	case FIGURE_BYTES:
		return size_format((uint64_t)MIN(figure, 0x1p63));
	case FIGURE_BYTE_RATE:
		snprintf(text.text, sizeof(text.text), "%.40s/s",
			 figure_format(figure, FIGURE_BYTES).text);
		break;
	case FIGURE_COUNT:
		return figure < 1e6 ? answer_count((uint64_t)figure) : format_large(figure, "");
	case FIGURE_RATE:
		return format_large(figure, "/s");
	case FIGURE_RATIO:
		if (figure >= 999)
			return format_large(figure, "");
		snprintf(text.text, sizeof(text.text), "%.2f", figure);
		break;
	case FIGURE_ID:
		snprintf(text.text, sizeof(text.text), "%.0f", figure);
		break;
	}
	return text;
}

static enum style style_of(double figure, enum figure_unit unit)
{
	if (isnan(figure) || figure == 0)
		return STYLE_FAINT;
	if (unit != FIGURE_STALL || figure < NOTABLE_STALL)
		return STYLE_PLAIN;
	return figure < GRAVE_STALL ? STYLE_WARNING : STYLE_ALARM;
}

/* By the unit and not by the figures, so that columns stay put as time goes by. */
static int width_of(struct canvas *canvas, const struct heading *heading, bool sorted)
{
	static const int widths[] = {
		[FIGURE_LOAD] = 6,       [FIGURE_STALL] = 6, [FIGURE_BYTES] = 8, [FIGURE_COUNT] = 7,
		[FIGURE_BYTE_RATE] = 10, [FIGURE_RATE] = 6,  [FIGURE_RATIO] = 5, [FIGURE_ID] = 7,
	};
	int title = canvas_measure(canvas, heading->title) + sorted;

	return MAX(widths[heading->unit], title) + 1;
}

static const struct listing_row *row_of(const struct model *model, const struct line *line)
{
	return &model->listing.rows.items[line->row];
}

/* Notes get the room that they need, but a third at the most where names need the rest. */
static void place_notes(struct canvas *canvas, const struct model *model, struct grid *grid,
			const struct line *first, const struct line *end)
{
	const struct listing *listing = &model->listing;
	int room = canvas->columns - 1 - grid->names;
	int names = NARROWEST_NAMES;
	int notes = 0;

	for (const struct line *line = first; line < end; line++) {
		const struct listing_row *row = row_of(model, line);
		int name =
			canvas_measure(canvas, listing_text(listing, row->label)) + 2 * line->depth;
		int note = canvas_measure(canvas, listing_text(listing, row->note) ?: "");

		names = MAX(names, name + 2 * line->folded);
		notes = MAX(notes, note);
	}
	grid->notes = canvas->columns;
	if (notes == 0 || room < NARROWEST_NAMES)
		return;
	notes = MIN(MAX(notes, (int)strlen(listing->beside)), WIDEST_NOTES);
	notes = MIN(notes, MAX(room / 3, room - names - 2));
	grid->notes = grid->names + MIN(roundup(names + 2, 8), room - notes);
}

static bool is_quiet(const struct listing *listing, int figure)
{
	array_for_each(row, &listing->rows)
		if (row->figures[figure] >= SLIGHT_STALL)
			return false;
	return listing->headings[figure].unit == FIGURE_STALL;
}

/* From the right, and never the first figure or the one that the rows are sorted by. */
static void leave_out(struct grid *grid, const struct model *model, int columns, bool only_quiet)
{
	for (int i = (int)model->listing.heading_count - 1;
	     i > 0 && columns - grid->names < NARROWEST_NAMES; i--) {
		if (i == model->row_order.sort || !grid->widths[i] ||
		    (only_quiet && !is_quiet(&model->listing, i)))
			continue;
		grid->names -= grid->widths[i];
		grid->widths[i] = 0;
		grid->left_out++;
	}
}

static struct grid make_grid(struct canvas *canvas, const struct model *model)
{
	const struct listing *listing = &model->listing;
	struct grid grid = { .metered = -1, .names = 3, .fullest = LEAST_FULL_METER };

	for (size_t i = 0; i < listing->heading_count; i++)
		grid.names += grid.widths[i] =
			width_of(canvas, &listing->headings[i], (int)i == model->row_order.sort);
	leave_out(&grid, model, canvas->columns, true);
	leave_out(&grid, model, canvas->columns, false);
	if (!grid.left_out && canvas->columns - grid.names - METER_WIDTH > ROOMY_NAMES) {
		int sort = model->row_order.sort;

		grid.metered =
			sort == BY_NAME || listing->headings[sort].unit == FIGURE_ID ? 0 : sort;
		grid.names += METER_WIDTH + 1;
	}
	if (!grid.left_out &&
	    canvas->columns - grid.names - (int)listing->heading_count > ROOMY_NAMES)
		for (size_t i = 1; i < listing->heading_count; i++, grid.names++)
			grid.widths[i]++;
	array_for_each(row, &listing->rows)
		if (grid.metered >= 0 && row->figures[grid.metered] > grid.fullest)
			grid.fullest = row->figures[grid.metered];
	return grid;
}

static void draw_meter(struct canvas *canvas, double fraction)
{
	int halves = fraction > 0 ? (int)(MIN(fraction, 1) * METER_WIDTH * 2 + 0.5) : 0;

	for (; halves > 0; halves -= 2)
		canvas_put(canvas, STYLE_GRAPH, halves > 1 ? "━" : "╸");
}

static void put_heading(struct canvas *canvas, const char *title, bool sorted, bool rising)
{
	canvas_put(canvas, sorted ? STYLE_ACCENT : STYLE_STRONG, title);
	if (sorted)
		canvas_put(canvas, STYLE_ACCENT, rising ? "▴" : "▾");
}

static void draw_headings(struct canvas *canvas, const struct view *view, const struct grid *grid,
			  int screen_row)
{
	const struct listing *listing = &view->model->listing;
	int sort = view->model->row_order.sort;
	bool rising =
		screen_stack_top(&view->state->screens)->arrangement.reversed != (sort == BY_NAME);
	int end = 1;

	for (int i = 0; i < (int)listing->heading_count; i++) {
		if (grid->widths[i] == 0)
			continue;
		end += grid->widths[i];
		canvas_move(canvas, screen_row,
			    end - canvas_measure(canvas, listing->headings[i].title) - (i == sort));
		put_heading(canvas, listing->headings[i].title, i == sort, rising);
		end += i == grid->metered ? METER_WIDTH + 1 : 0;
	}
	canvas_move(canvas, screen_row, grid->names);
	put_heading(canvas, listing->subject, sort == BY_NAME, rising);
	if (grid->left_out)
		canvas_printf(canvas, STYLE_FAINT, " (+%d col)", grid->left_out);
	canvas->column = MAX(grid->notes, canvas->column + 1);
	canvas_put(canvas, STYLE_STRONG, listing->beside);
}

static void draw_branches(struct canvas *canvas, const struct line *line)
{
	/* In a deep tree, the nearest branches leave half of the room to the name. */
	int most = MAX((canvas->limit - canvas->column) / 4, 1);

	for (int depth = MAX(line->depth - most, 0) + 1; depth <= line->depth; depth++) {
		bool goes_on = line->branches >> depth & 1;

		if (depth == line->depth)
			canvas_put(canvas, STYLE_FAINT, goes_on ? "├ " : "└ ");
		else
			canvas_put(canvas, STYLE_FAINT, goes_on ? "│ " : "  ");
	}
	if (line->folded)
		canvas_put(canvas, STYLE_ACCENT, "+ ");
}

static void draw_line(struct canvas *canvas, const struct view *view, const struct grid *grid,
		      const struct line *line)
{
	const struct listing *listing = &view->model->listing;
	const struct listing_row *row = row_of(view->model, line);
	int end = 1;

	for (size_t i = 0; i < listing->heading_count; i++) {
		enum figure_unit unit = listing->headings[i].unit;
		char text[sizeof(struct short_text) + 1];

		if (grid->widths[i] == 0)
			continue;
		end += grid->widths[i];
		snprintf(text, sizeof(text), "%s%s", row->estimates >> i & 1 ? "~" : "",
			 figure_format(row->figures[i], unit).text);
		canvas_put_before(canvas, end, style_of(row->figures[i], unit), text);
		if ((int)i == grid->metered) {
			canvas->column++;
			draw_meter(canvas, row->figures[i] / grid->fullest);
			end += METER_WIDTH + 1;
		}
	}
	canvas->column = grid->names;
	canvas->limit = grid->notes - 1;
	draw_branches(canvas, line);
	canvas_put_path(canvas, row->flags & ROW_KERNEL ? STYLE_KERNEL : STYLE_PLAIN,
			listing_text(listing, row->label));
	canvas_move(canvas, canvas->row, grid->notes);
	canvas_put_path(canvas, STYLE_FAINT, listing_text(listing, row->note) ?: "");
}

/* A line all in capitals heads a table. */
static void draw_text(struct canvas *canvas, const struct model *model, const struct line *first,
		      const struct line *end, int row)
{
	for (const struct line *line = first; line < end; line++) {
		const char *text = listing_text(&model->listing, row_of(model, line)->label);

		canvas_move(canvas, row++, 1);
		canvas_put(canvas,
			   text[strspn(text, " ABCDEFGHIJKLMNOPQRSTUVWXYZ")] ? STYLE_PLAIN
									     : STYLE_STRONG,
			   text);
	}
}

static const char *explain_no_rows(const struct view *view)
{
	const struct model *model = view->model;

	if (model->source->span_count == 0)
		return model->growing ? "Waiting for the first second of recording"
				      : "Nothing was recorded";
	if (model->listing.rows.count)
		return "Nothing matches the search; Esc ends it";
	if (model->listing.coverage.recorded_ns == 0)
		return "This time was not recorded; ← and → go to the nearest that was";
	return "No samples in this window; - zooms out";
}

void view_draw_listing(struct canvas *canvas, const struct view *view,
		       const struct screen_layout *layout)
{
	const struct model *model = view->model;
	const struct row_order *row_order = &model->row_order;
	size_t scroll = screen_stack_top(&view->state->screens)->arrangement.scroll;
	int row = layout->headings + (model->listing.subject != NULL);

	if (!model_fits_level(model, view->state))
		return;
	if (scroll >= row_order->lines.count) {
		canvas_move(canvas, layout->headings + 1, 2);
		canvas_put(canvas, STYLE_PLAIN, explain_no_rows(view));
		return;
	}

	const struct line *first = row_order->lines.items + scroll;
	const struct line *end =
		first + MIN(row_order->lines.count - scroll, (size_t)(layout->status - row));

	if (!model->listing.subject) {
		draw_text(canvas, model, first, end, row);
		return;
	}

	struct grid grid = make_grid(canvas, model);

	place_notes(canvas, model, &grid, first, end);
	draw_headings(canvas, view, &grid, layout->headings);
	for (const struct line *line = first; line < end; line++, row++) {
		canvas->on_cursor = line == row_order->lines.items + row_order->cursor;
		canvas_move(canvas, row, 0);
		if (canvas->on_cursor)
			canvas_printf(canvas, STYLE_CURSOR, "%*s", canvas->columns, "");
		canvas_move(canvas, row, 0);
		draw_line(canvas, view, &grid, line);
	}
	canvas->on_cursor = false;
}
