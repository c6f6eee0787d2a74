/* The timeline: a chart of the load, a ruler that bears the window and the triggers, and times. */
#include <stdio.h>

#include "base/clock.h"
#include "base/times.h"
#include "top/view.h"

enum {
	EIGHTHS = 8,
	TICK_SPACING = 14, /* in cells, at the least */
};

static bool in_window(const struct view *view, size_t cell)
{
	const struct load_chart *chart = &view->model->chart;
	const struct window *window = &view->state->window;

	return load_chart_time(chart, cell) < window->until &&
	       load_chart_time(chart, cell + 1) > window_since(window);
}

static double load_of(const struct model *model, const struct cell *cell)
{
	/* A sliver of a cell, with one sample in it, would dwarf the others. */
	int64_t recorded_ns = MAX(cell->recorded_ns, (model->chart.step_ns + 1) / 2);

	return (double)cell->period * (model->event.counted ? SECOND : 1) / (double)recorded_ns;
}

/* A round figure, so that the scale seldom changes. A little may overshoot it. */
static double choose_scale(const struct model *model)
{
	static const double rounds[] = { 1, 1.5, 2, 3, 4, 6, 8 };
	double highest = 0;
	double decade = model->event.counted ? 1 : 0.1;

	for (size_t i = 0; i < model->chart.count; i++)
		highest = MAX(highest, load_of(model, &model->chart.cells[i]));
	while (true) {
		for (size_t i = 0; i < LENGTH(rounds); i++)
			if (highest <= rounds[i] * decade * 1.05)
				return rounds[i] * decade;
		decade *= 10;
	}
}

static bool is_gap(const struct view *view, size_t index)
{
	const struct load_chart *chart = &view->model->chart;
	struct store_span extent = recorded_extent(view->model->source);
	int64_t since = MAX(load_chart_time(chart, index), extent.since);
	int64_t until = MIN(load_chart_time(chart, index + 1), extent.until);

	return since < until && recorded_within(view->model->source, since, until) < until - since;
}

/* Above the load of a cell that was partly recorded, too, is the shade of a gap. */
static void draw_bar(struct canvas *canvas, const struct view *view,
		     const struct screen_layout *layout, size_t index, double scale)
{
	static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	const struct cell *cell = &view->model->chart.cells[index];
	int height =
		(int)(load_of(view->model, cell) / scale * layout->chart_height * EIGHTHS + 0.5);
	bool gap = is_gap(view, index);

	height = MAX(height, cell->period > 0);
	for (int row = layout->chart + layout->chart_height - 1; row >= layout->chart; row--) {
		canvas_move(canvas, row, layout->cells_left + (int)index);
		if (height > 0)
			canvas_put(canvas, in_window(view, index) ? STYLE_ACCENT : STYLE_GRAPH,
				   blocks[MIN(height, EIGHTHS)]);
		else if (gap)
			canvas_put(canvas, STYLE_FAINT, "░");
		height -= EIGHTHS;
	}
}

static void draw_rule(struct canvas *canvas, const struct view *view, size_t index, bool tick)
{
	const struct load_chart *chart = &view->model->chart;
	const struct cell *cell = &chart->cells[index];

	if (cell->mark)
		canvas_put(canvas, STYLE_ALARM, "▲");
	else if (in_window(view, index))
		canvas_put(canvas, STYLE_ACCENT, tick ? "┯" : "━");
	else if (cell->lossy)
		canvas_put(canvas, STYLE_WARNING, "!");
	else if (tick)
		canvas_put(canvas, STYLE_FAINT, "┬");
	else if (cell->summed)
		canvas_put(canvas, STYLE_FAINT, "╌");
	else
		canvas_put(canvas, STYLE_FAINT,
			   recorded_within(view->model->source, load_chart_time(chart, index),
					   load_chart_time(chart, index + 1))
				   ? "─"
				   : "·");
}

static struct short_text tick_text(int64_t time, int64_t interval_ns)
{
	struct short_text text = time_format_clock(time, interval_ns < SECOND ? 3 : 0);

	if (interval_ns >= MINUTE)
		text.text[strlen("03:12")] = '\0';
	if (interval_ns >= DAY || strcmp(text.text, "00:00") == 0) {
		text = time_format_local(time, 0);
		text.text[strlen("2026-12-25")] = '\0';
	}
	return text;
}

static void draw_ruler(struct canvas *canvas, const struct view *view,
		       const struct screen_layout *layout)
{
	const struct load_chart *chart = &view->model->chart;
	int64_t interval_ns = round_duration_above(chart->step_ns * TICK_SPACING);
	int row = layout->chart + layout->chart_height;
	int free_from = 0;

	for (size_t i = 0; i < chart->count; i++) {
		int64_t last = load_chart_time(chart, i + 1) - 1;
		int64_t time = step_at_time(steps_on_clock(interval_ns, last), last).since;
		bool tick = time >= MAX(load_chart_time(chart, i), 0);
		int column = layout->cells_left + (int)i;

		canvas_move(canvas, row, column);
		draw_rule(canvas, view, i, tick);
		if (!tick)
			continue;

		struct short_text text = tick_text(time, interval_ns);
		int width = (int)strlen(text.text);
		int start = MIN(column - width / 2, canvas->columns - 1 - width);

		if (start >= free_from) {
			canvas_move(canvas, row + 1, start);
			canvas_put(canvas, STYLE_FAINT, text.text);
			free_from = canvas->column + 1;
		}
	}
}

void view_draw_load_chart(struct canvas *canvas, const struct view *view,
			  const struct screen_layout *layout)
{
	const struct model *model = view->model;
	double scale = choose_scale(model);
	struct short_text label = figure_format(scale, FIGURE_RATE);

	if (model->source->span_count == 0)
		return;
	if (!model->event.counted)
		snprintf(label.text, sizeof(label.text), "%.0f%%", scale * 100);
	canvas_move(canvas, layout->chart, 0);
	canvas->limit = layout->cells_left - 1;
	if (model->chart.cells[0].known)
		canvas_put_before(canvas, canvas->limit, STYLE_FAINT, label.text);
	for (size_t i = 0; i < model->chart.count; i++)
		draw_bar(canvas, view, layout, i, scale);
	draw_ruler(canvas, view, layout);
}
