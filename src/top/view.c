/* The frame: the title, where the user is, the status line, and the keys. */
#include "top/view.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/times.h"
#include "render/answer.h"
#include "scan/loss_effect.h"

/* The recorder writes each second, so after this long it is no longer live. */
#define STALE_NS (10 * SECOND)

enum {
	FEWEST_ROWS = 12,
	FEWEST_COLUMNS = 40,
	SCALE_WIDTH = 8,
	SHORTEST_BREADCRUMB = 12,
};

struct screen_layout view_layout(int rows, int columns)
{
	struct screen_layout layout = { .chart = 1,
					.chart_height = MIN(MAX((rows + 3) / 7, 1), 6),
					.status = rows - 2,
					.footer = rows - 1,
					.cells_left = SCALE_WIDTH };

	layout.crumbs = layout.chart + layout.chart_height + 2;
	layout.headings = layout.crumbs + 1;
	layout.page = MAX(layout.status - layout.headings - 1, 1);
	layout.cell_count = MIN(MAX(columns - SCALE_WIDTH - 1, 1), MOST_CELLS);
	return layout;
}

static size_t last_scroll(size_t count, int page)
{
	return count > (size_t)page ? count - (size_t)page : 0;
}

void view_scroll(struct view_state *state, const struct model *model, int rows, int columns)
{
	int page = view_layout(rows, columns).page;
	size_t *scroll = &view_state_arrangement(state)->scroll;

	state->help_scroll = MIN(state->help_scroll, last_scroll(view_help_length(), rows - 2));
	if (!model_fits_level(model, state))
		return;
	if (model->listing.subject)
		*scroll = MIN(MAX(*scroll, last_scroll(model->row_order.cursor + 1, page)),
			      model->row_order.cursor);
	else
		page++; /* it has no headings */
	*scroll = MIN(*scroll, last_scroll(model->row_order.lines.count, page));
}

static struct short_text describe_state(const struct view *view, enum style *style)
{
	const struct window *window = &view->state->window;
	int64_t age_ns = MAX(view->now - window->until, 0) / SECOND * SECOND;
	struct short_text state = { "" };

	*style = STYLE_WARNING;
	if (view->progress >= 0) {
		snprintf(state.text, sizeof(state.text), "reading %d%%", view->progress);
	} else if (!view->model->growing) {
		return state;
	} else if (!window->live) {
		snprintf(state.text, sizeof(state.text), "%.20s ago", duration_format(age_ns).text);
	} else if (age_ns > STALE_NS + MIN(window->length_ns, SECOND) && window->until) {
		*style = STYLE_ALARM;
		snprintf(state.text, sizeof(state.text), "STALE %.20s",
			 duration_format(age_ns).text);
	} else {
		*style = STYLE_GOOD;
		snprintf(state.text, sizeof(state.text), "● LIVE");
	}
	return state;
}

/* Whole seconds need no decimals, however short the window. */
static void put_range(struct canvas *canvas, const struct window *window)
{
	struct range_text range = time_format_range(window_since(window), window->until);

	if (window->until % SECOND == 0 && window->length_ns % SECOND == 0)
		for (char *zeros; (zeros = strstr(range.text, ".000"));)
			memmove(zeros, zeros + 4, strlen(zeros + 4) + 1);
	canvas_put(canvas, STYLE_STRONG, range.text);
	canvas_printf(canvas, STYLE_PLAIN, " (%s)", duration_format(window->length_ns).text);
}

static void draw_title(struct canvas *canvas, const struct view *view)
{
	enum style style;
	struct short_text state = describe_state(view, &style);
	const char *const extras[] = { view->origin, view->model->host };

	canvas_move(canvas, 0, 1);
	canvas->limit -= canvas_measure(canvas, state.text) + 2;
	if (canvas->columns >= 80)
		canvas_put(canvas, STYLE_ACCENT, "hindcast  ");
	if (view->model->source->span_count)
		put_range(canvas, &view->state->window);
	for (size_t i = 0; i < LENGTH(extras); i++)
		if (extras[i] && *extras[i] &&
		    canvas->column + 2 + canvas_measure(canvas, extras[i]) <= canvas->limit)
			canvas_printf(canvas, STYLE_FAINT, "  %s", extras[i]);
	canvas->limit = canvas->columns;
	canvas_put_before(canvas, canvas->columns - 1, style, state.text);
}

static void put_breadcrumb(struct buffer *text, const struct level *level)
{
	buffer_clear(text);
	if (!level->narrows)
		buffer_printf(text, "%s", level[-1].kind == LEVEL_PROCESSES ? "all processes" : "");
	else if (level[-1].kind == LEVEL_PROCESSES && level->pid >= 0)
		buffer_printf(text, "%s %d", answer_name(level->name), level->pid);
	else
		buffer_printf(text, "%s", answer_name(level->name));
}

/* When room is short, the crumbs furthest up go first. */
static void draw_screen_stack(struct canvas *canvas, const struct screen_stack *screens)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *ending = screen_stack_top(screens)->kind == LEVEL_WHY ? "why" : "";
	int room = canvas->limit - canvas->column - (*ending ? 6 : 0);
	int start = canvas->column;
	size_t first = screens->depth + 1;

	for (; first > 1 && room >= SHORTEST_BREADCRUMB + 4; first--) {
		put_breadcrumb(&text, &screens->levels[first - 1]);
		room -= text.size ? canvas_measure(canvas, buffer_text(&text)) + 3 : 0;
	}
	if (first > 1) {
		canvas_put(canvas, STYLE_FAINT, "…");
		room--;
	}

	int limit = canvas->limit;

	for (size_t i = first; i <= screens->depth; i++) {
		put_breadcrumb(&text, &screens->levels[i]);
		if (text.size == 0)
			continue;
		if (canvas->column > start)
			canvas_put(canvas, STYLE_FAINT,
				   screens->levels[i - 1].kind == LEVEL_CALLERS ? " ← " : " › ");
		if (i == first && room < 0)
			canvas->limit =
				canvas->column + canvas_measure(canvas, buffer_text(&text)) + room;
		canvas_put_path(canvas, STYLE_STRONG, buffer_text(&text));
		canvas->limit = limit;
	}
	if (*ending)
		canvas_printf(canvas, STYLE_ACCENT, "%s%s", canvas->column > start ? " › " : "",
			      ending);
	canvas->failed |= text.failed;
}

static void draw_crumbs(struct canvas *canvas, const struct view *view, int row)
{
	const struct model *model = view->model;
	const struct level *level = screen_stack_top(&view->state->screens);
	const char *search = level->arrangement.search;
	AUTO_BUFFER struct buffer tail = { 0 };

	if (*search)
		buffer_printf(&tail, "  /%s", search);
	if (level->kind != LEVEL_WHY && model->event.name[0] &&
	    strcmp(model->event.name, USUAL_EVENT) != 0)
		buffer_printf(&tail, "  %s", model->event.name);

	int tail_width = MIN(canvas_measure(canvas, buffer_text(&tail)), canvas->columns / 2);

	canvas_move(canvas, row, 1);
	canvas->limit -= tail_width + 1;
	draw_screen_stack(canvas, &view->state->screens);
	canvas_move(canvas, row, canvas->columns - 1 - tail_width);
	canvas_put(canvas, STYLE_WARNING, buffer_text(&tail));
}

static void put_losses(struct canvas *canvas, const struct coverage *coverage)
{
	const char *separator = "! ";

	array_for_each(loss, &coverage->losses) {
		uint64_t count = 0;
		bool is_first = loss_find(loss->kind) != LOSS_GAP;

		array_for_each(other, &coverage->losses)
			if (strcmp(other->kind, loss->kind) == 0) {
				is_first &= other >= loss;
				count += other->count;
			}
		if (!is_first || !loss_matters(coverage, loss->kind))
			continue;
		canvas_printf(canvas, STYLE_WARNING, "%s%s (%s)", separator, loss->kind,
			      answer_count(count).text);
		separator = ", ";
	}
}

/* What bears on the figures: triggers that fired, time that was not recorded, and losses. */
static void draw_status(struct canvas *canvas, const struct view *view, int row)
{
	const struct coverage *coverage = &view->model->listing.coverage;
	int64_t missing_ns = coverage->until - coverage->since - coverage->recorded_ns;

	if (!model_fits_level(view->model, view->state))
		return;
	canvas_move(canvas, row, 1);
	if (coverage->marks.count) {
		const struct mark *mark = array_last(&coverage->marks);

		/* It leaves room to show that there are losses too. */
		canvas->limit -= coverage->losses.count ? SHORTEST_BREADCRUMB : 0;
		canvas_printf(canvas, STYLE_ALARM, "▲ %s %s", time_format_clock(mark->time, 0).text,
			      mark->trigger);
		if (coverage->marks.count > 1)
			canvas_printf(canvas, STYLE_ALARM, " and %zu more",
				      coverage->marks.count - 1);
		canvas_printf(canvas, STYLE_PLAIN, ": %s in %s", mark->reason, mark->cgroup);
		canvas_move(canvas, row, canvas->column + 2);
	}
	if (coverage->recorded_ns && missing_ns > (coverage->until - coverage->since) / 100)
		canvas_printf(canvas, STYLE_FAINT, "%s of it recorded  ",
			      duration_format(coverage->recorded_ns).text);
	put_losses(canvas, coverage);
}

/* It goes after the status, if that leaves room. */
static void draw_rows_below(struct canvas *canvas, const struct view *view,
			    const struct screen_layout *layout)
{
	const struct model *model = view->model;
	size_t shown = screen_stack_top(&view->state->screens)->arrangement.scroll +
		       (size_t)layout->page + !model->listing.subject;
	char text[64];

	if (!model_fits_level(model, view->state) || shown >= model->row_order.lines.count)
		return;
	snprintf(text, sizeof(text), "  ↓ %s more",
		 answer_count(model->row_order.lines.count - shown).text);
	if (canvas->column + canvas_measure(canvas, text) < canvas->columns)
		canvas_put_before(canvas, canvas->columns - 1, STYLE_FAINT, text);
}

static void draw_keys(struct canvas *canvas, const struct view *view)
{
	static const char *const entered[] = { [LEVEL_CGROUPS] = "processes",
					       [LEVEL_PROCESSES] = "functions",
					       [LEVEL_FUNCTIONS] = "callers",
					       [LEVEL_CALLERS] = "callers",
					       [LEVEL_WHY] = NULL };
	const struct view_state *state = view->state;
	enum level_kind kind = screen_stack_top(&state->screens)->kind;
	const char *const hints[][2] = {
		{ "?", "help" },
		{ "←→", "step" },
		{ "+-", "zoom" },
		{ "l", view->model->growing && !state->window.live ? "live" : NULL },
		{ "Enter", entered[kind] },
		{ "Esc", state->screens.depth ? "back" : NULL },
		{ "w", kind == LEVEL_WHY ? NULL : "why" },
		{ "f", "flame" },
		{ "q", "quit" },
		{ "t", "go to" },
		{ "/", "search" },
		{ "s", kind == LEVEL_WHY ? NULL : "sort" },
		{ "e", string_pool_count(&view->model->events) > 2 ? "event" : NULL },
	};

	for (size_t i = 0; i < LENGTH(hints); i++) {
		if (!hints[i][1])
			continue;
		if (canvas->column + canvas_measure(canvas, hints[i][0]) +
			    (int)strlen(hints[i][1]) >=
		    canvas->columns - 1)
			return;
		canvas_put(canvas, STYLE_ACCENT, hints[i][0]);
		canvas_printf(canvas, STYLE_PLAIN, " %s", hints[i][1]);
		canvas->column += 2;
	}
}

static void draw_prompt(struct canvas *canvas, const char *label, const char *typed,
			const char *hint)
{
	canvas_put(canvas, STYLE_ACCENT, label);
	canvas_put_path(canvas, STYLE_PLAIN, typed);
	canvas_put(canvas, STYLE_CURSOR, " ");
	if (!*typed)
		canvas_put(canvas, STYLE_FAINT, hint);
}

/* A long one takes the status line too, so that its remedy is not cut off. */
static void draw_notice(struct canvas *canvas, const struct hc_error *notice)
{
	enum style style = notice->code ? STYLE_ALARM : STYLE_WARNING;
	const char *rest = notice->message;

	if (canvas_measure(canvas, rest) > canvas->columns - 1) {
		const char *space =
			memrchr(rest, ' ', MIN(strlen(rest), (size_t)canvas->columns - 1));
		int length = space ? (int)(space - rest) : 0;
		int row = canvas->row;

		canvas_move(canvas, row - 1, 1);
		canvas_printf(canvas, style, "%.*s", length, rest);
		canvas_printf(canvas, style, "%*s", canvas->columns - canvas->column, "");
		canvas_move(canvas, row, 1);
		rest += length + (space != NULL);
	}
	canvas_put(canvas, style, rest);
}

static void draw_footer(struct canvas *canvas, const struct view *view, int row)
{
	const struct view_state *state = view->state;

	canvas_move(canvas, row, 1);
	if (state->prompt == PROMPT_SEARCH)
		draw_prompt(canvas,
			    "Search: ", screen_stack_top(&state->screens)->arrangement.search,
			    " part of a name, or a pid");
	else if (state->prompt == PROMPT_TIME)
		draw_prompt(canvas, "Go to: ", state->typed_time,
			    " like 03:12, yesterday 03:12, 2026-12-25 03:12 or 5m (ago)");
	else if (state->notice.message[0])
		draw_notice(canvas, &state->notice);
	else
		draw_keys(canvas, view);
}

void view_draw(struct canvas *canvas, const struct view *view)
{
	struct screen_layout layout = view_layout(canvas->rows, canvas->columns);

	if (canvas->rows < FEWEST_ROWS || canvas->columns < FEWEST_COLUMNS) {
		canvas_move(canvas, 0, 0);
		canvas_printf(canvas, STYLE_PLAIN, "top needs %d by %d", FEWEST_COLUMNS,
			      FEWEST_ROWS);
		return;
	}
	if (view->state->shows_help) {
		view_draw_help(canvas, view->state->help_scroll);
		return;
	}
	draw_title(canvas, view);
	view_draw_load_chart(canvas, view, &layout);
	draw_crumbs(canvas, view, layout.crumbs);
	view_draw_listing(canvas, view, &layout);
	draw_status(canvas, view, layout.status);
	draw_rows_below(canvas, view, &layout);
	draw_footer(canvas, view, layout.footer);
}
