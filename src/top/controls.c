#include "top/controls.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/times.h"
#include "top/keystroke.h"
#include "top/prompt.h"

#define tell(state, ...) error_set(&(state)->notice, 0, __VA_ARGS__)

struct press {
	struct view_state *state;
	const struct model *model;
	struct arrangement *arrangement;
	const struct listing_row *row; /* at the cursor, or NULL */
	size_t page;
	int amount; /* from the binding */
};

static size_t moved(size_t position, int64_t distance, size_t count)
{
	return (size_t)MAX(MIN((int64_t)position + distance, (int64_t)count - 1), 0);
}

/* A page of text has no cursor, and scrolls instead. */
static void move_by(const struct press *press, int64_t distance)
{
	const struct row_order *row_order = &press->model->row_order;
	struct arrangement *arrangement = press->arrangement;

	if (press->state->shows_help) {
		press->state->help_scroll = moved(press->state->help_scroll, distance, INT32_MAX);
	} else if (!press->row) {
		arrangement->scroll = moved(arrangement->scroll, distance, row_order->lines.count);
	} else {
		size_t line = moved(row_order->cursor, distance, row_order->lines.count);

		arrangement->cursor =
			line ? press->model->listing.rows.items[row_order->lines.items[line].row].id
			     : 0;
	}
}

static void move_rows(const struct press *press)
{
	move_by(press, press->amount);
}

static void move_pages(const struct press *press)
{
	move_by(press, press->amount * (int64_t)press->page);
}

static void enter(const struct press *press)
{
	struct view_state *state = press->state;

	if (!press->row || (press->row->flags & ROW_END))
		return;
	press->arrangement->cursor = press->row->id;
	screen_stack_enter(&state->screens,
			   MIN(screen_stack_top(&state->screens)->kind + 1, LEVEL_CALLERS),
			   &press->model->listing, press->row, &state->notice);
}

static void leave(const struct press *press)
{
	if (press->arrangement->search[0])
		press->arrangement->search[0] = '\0';
	else
		screen_stack_leave(&press->state->screens);
}

static void toggle_why(const struct press *press)
{
	struct view_state *state = press->state;
	enum level_kind kind = screen_stack_top(&state->screens)->kind;

	if (kind == LEVEL_WHY) {
		screen_stack_leave(&state->screens);
		return;
	}
	if (press->row)
		press->arrangement->cursor = press->row->id;
	screen_stack_enter(&state->screens, LEVEL_WHY, &press->model->listing,
			   kind <= LEVEL_PROCESSES ? press->row : NULL, &state->notice);
}

static void toggle_fold(const struct press *press)
{
	const struct row_order *row_order = &press->model->row_order;
	struct arrangement *arrangement = press->arrangement;

	if (!press->row || !row_order->lines.items[row_order->cursor].has_children)
		return;
	for (size_t i = 0; i < arrangement->folded.count; i++)
		if (arrangement->folded.items[i] == press->row->id) {
			array_remove(&arrangement->folded, i, 1);
			return;
		}
	if (!array_append(&arrangement->folded, press->row->id))
		error_memory(&press->state->notice);
}

static void next_sort(const struct press *press)
{
	const struct listing *listing = &press->model->listing;
	int choices = (int)listing->heading_count + 1;
	int next = (press->model->row_order.sort + press->amount + choices) % choices;

	if (!listing->subject)
		return;
	snprintf(press->arrangement->sort, FIGURE_TITLE_SIZE, "%s",
		 next < choices - 1 ? listing->headings[next].title : listing->subject);
	press->arrangement->reversed = false;
}

static void reverse_sort(const struct press *press)
{
	press->arrangement->reversed = !press->arrangement->reversed;
}

static void next_event(const struct press *press)
{
	const struct string_pool *events = &press->model->events;
	uint32_t count = string_pool_count(events) - 1;
	uint32_t shown = count;

	while (shown && strcmp(string_pool_get(events, shown), press->model->event.name) != 0)
		shown--;
	if (count <= 1 && shown && press->state->event[0])
		press->state->event[0] = '\0';
	else if (count == 0 || (count == 1 && shown))
		tell(press->state, "No other event has samples here");
	else
		snprintf(press->state->event, EVENT_NAME_SIZE, "%s",
			 string_pool_get(events, shown % count + 1));
}

static void step(const struct press *press)
{
	struct window *window = &press->state->window;
	const struct source *source = press->model->source;
	bool has_moved = window_step(window, source, press->amount);

	if (press->amount > 0 && press->model->growing &&
	    window->until >= recorded_extent(source).until) {
		window->live = true;
		window_settle(window, source);
	} else if (!has_moved)
		tell(press->state, "The recording %s here", press->amount > 0 ? "ends" : "begins");
}

static void zoom(const struct press *press)
{
	window_zoom(&press->state->window, press->model->source, press->amount);
}

static void go_live(const struct press *press)
{
	const struct source *source = press->model->source;

	window_jump(&press->state->window, source, AFTER_ALL_TIME);
	press->state->window.live = press->model->growing;
	window_settle(&press->state->window, source);
}

static void toggle_pause(const struct press *press)
{
	if (press->state->window.live)
		press->state->window.live = false;
	else
		go_live(press);
}

static void next_trigger(const struct press *press)
{
	const struct load_chart *chart = &press->model->chart;
	struct window *window = &press->state->window;

	for (size_t i = 0; i < chart->count; i++) {
		int64_t time = chart->cells[press->amount > 0 ? i : chart->count - 1 - i].mark;

		if (time &&
		    (press->amount > 0 ? time >= window->until : time < window_since(window))) {
			window_jump(window, press->model->source, time);
			return;
		}
	}
	tell(press->state, "The timeline shows no %s trigger; - zooms out",
	     press->amount > 0 ? "later" : "earlier");
}

static void open_prompt(const struct press *press)
{
	prompt_open(press->state, press->amount);
}

static void ask_for_flame(const struct press *press)
{
	press->state->wants_flame = true;
}

static void show_help(const struct press *press)
{
	press->state->shows_help = true;
	press->state->help_scroll = 0;
}

static void quit(const struct press *press)
{
	press->state->wants_to_quit = true;
}

/* view_help.c tells of them. */
static const struct binding {
	int keys[2];
	void (*act)(const struct press *press);
	int amount;
	bool needs_rows;
} bindings[] = {
	{ { PRESS_UP, 'k' }, move_rows, -1, true },
	{ { PRESS_DOWN, 'j' }, move_rows, 1, true },
	{ { PRESS_PAGE_UP }, move_pages, -1, true },
	{ { PRESS_PAGE_DOWN }, move_pages, 1, true },
	{ { PRESS_HOME, 'g' }, move_rows, -INT32_MAX, true },
	{ { PRESS_END, 'G' }, move_rows, INT32_MAX, true },
	{ { PRESS_ENTER }, enter, 0, true },
	{ { PRESS_ESCAPE, PRESS_BACKSPACE }, leave, 0, false },
	{ { ' ' }, toggle_fold, 0, true },
	{ { 'w' }, toggle_why, 0, true },
	{ { 's', '>' }, next_sort, 1, true },
	{ { 'S', '<' }, next_sort, -1, true },
	{ { 'r' }, reverse_sort, 0, false },
	{ { 'e' }, next_event, 0, true },
	{ { '/' }, open_prompt, PROMPT_SEARCH, false },
	{ { PRESS_LEFT }, step, -1, false },
	{ { PRESS_RIGHT }, step, 1, false },
	{ { '+', '=' }, zoom, -1, false },
	{ { '-', '_' }, zoom, 1, false },
	{ { 't' }, open_prompt, PROMPT_TIME, false },
	{ { '[' }, next_trigger, -1, false },
	{ { ']' }, next_trigger, 1, false },
	{ { 'l' }, go_live, 0, false },
	{ { 'p' }, toggle_pause, 0, false },
	{ { 'f' }, ask_for_flame, 0, false },
	{ { '?', 'h' }, show_help, 0, false },
	{ { 'q' }, quit, 0, false },
};

static const struct binding *find_binding(int key)
{
	for (size_t i = 0; i < LENGTH(bindings); i++)
		if (bindings[i].keys[0] == key || bindings[i].keys[1] == key)
			return &bindings[i];
	return NULL;
}

bool controls_need_rows(const struct view_state *state, int key)
{
	const struct binding *binding = find_binding(key);

	return !state->prompt && !state->shows_help && binding && binding->needs_rows;
}

void controls_jump(struct view_state *state, const struct source *source, int64_t time)
{
	struct store_span extent = recorded_extent(source);

	window_jump(&state->window, source, time);
	if (time < window_since(&state->window) || time > state->window.until)
		tell(state, "Nothing at %s; the recording %s %s", time_format_local(time, 0).text,
		     time < extent.since ? "begins" : "ends",
		     time_format_local(time < extent.since ? extent.since : extent.until, 0).text);
}

static void jump_to_typed_time(struct view_state *state, const struct model *model)
{
	/* In a file, "03:12" and "5m" count back from its end. */
	struct store_span extent = recorded_extent(model->source);
	int64_t now = model->growing ? clock_wall() : extent.until;
	int64_t time;

	if (!state->typed_time[0] || time_parse(state->typed_time, now, &time, &state->notice) < 0)
		return;
	/* A window on all of a file has nowhere to move. */
	if (!model->growing && state->window.length_ns >= extent.until - extent.since)
		state->window.length_ns =
			round_duration_below(MIN((extent.until - extent.since) / 10, MINUTE));
	controls_jump(state, model->source, time);
}

void controls_press(struct view_state *state, const struct model *model, int key, size_t page)
{
	const struct binding *binding = find_binding(key);

	state->notice.message[0] = '\0';
	if (state->prompt) {
		if (prompt_press(state, key) == PROMPT_TIME)
			jump_to_typed_time(state, model);
	} else if (state->shows_help &&
		   !(binding && (binding->act == move_rows || binding->act == move_pages))) {
		state->shows_help = false;
	} else if (binding) {
		binding->act(&(struct press){ state, model, view_state_arrangement(state),
					      model_cursor_row(model, state), page,
					      binding->amount });
	}
}
