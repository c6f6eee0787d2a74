#include "top/controls.h"

#include <stdio.h>
#include <unistr.h>

#include "base/clock.h"
#include "base/times.h"
#include "top/keystroke.h"

#define notify(state, ...) error_set(&(state)->notice, 0, __VA_ARGS__)

struct action {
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
static void move_by(const struct action *action, int64_t distance)
{
	const struct row_order *row_order = &action->model->row_order;
	struct arrangement *arrangement = action->arrangement;

	if (action->state->shows_help) {
		action->state->help_scroll = moved(action->state->help_scroll, distance, INT32_MAX);
	} else if (!action->row) {
		arrangement->scroll = moved(arrangement->scroll, distance, row_order->lines.count);
	} else {
		size_t line = moved(row_order->cursor, distance, row_order->lines.count);

		arrangement->cursor =
			line ? action->model->listing.rows.items[row_order->lines.items[line].row]
					.id
			     : 0;
	}
}

static void move_rows(const struct action *action)
{
	move_by(action, action->amount);
}

static void move_pages(const struct action *action)
{
	move_by(action, action->amount * (int64_t)action->page);
}

static void enter(const struct action *action)
{
	struct view_state *state = action->state;

	if (!action->row || (action->row->flags & ROW_END))
		return;
	action->arrangement->cursor = action->row->id;
	screen_stack_enter(&state->screens,
			   MIN(screen_stack_top(&state->screens)->kind + 1, LEVEL_CALLERS),
			   &action->model->listing, action->row, &state->notice);
}

static void leave(const struct action *action)
{
	if (action->arrangement->search[0])
		action->arrangement->search[0] = '\0';
	else
		screen_stack_leave(&action->state->screens);
}

static void toggle_why(const struct action *action)
{
	struct view_state *state = action->state;
	enum level_kind kind = screen_stack_top(&state->screens)->kind;

	if (kind == LEVEL_WHY) {
		screen_stack_leave(&state->screens);
		return;
	}
	if (action->row)
		action->arrangement->cursor = action->row->id;
	screen_stack_enter(&state->screens, LEVEL_WHY, &action->model->listing,
			   kind <= LEVEL_PROCESSES ? action->row : NULL, &state->notice);
}

static void toggle_fold(const struct action *action)
{
	const struct row_order *row_order = &action->model->row_order;
	struct arrangement *arrangement = action->arrangement;

	if (!action->row || !row_order->lines.items[row_order->cursor].has_children)
		return;
	for (size_t i = 0; i < arrangement->folded.count; i++)
		if (arrangement->folded.items[i] == action->row->id) {
			array_remove(&arrangement->folded, i, 1);
			return;
		}
	if (!array_append(&arrangement->folded, action->row->id))
		error_memory(&action->state->notice);
}

static void next_sort(const struct action *action)
{
	const struct listing *listing = &action->model->listing;
	int choices = (int)listing->heading_count + 1;
	int next = (action->model->row_order.sort + action->amount + choices) % choices;

	if (!listing->subject)
		return;
	snprintf(action->arrangement->sort, FIGURE_TITLE_SIZE, "%s",
		 next < choices - 1 ? listing->headings[next].title : listing->subject);
	action->arrangement->reversed = false;
}

static void reverse_sort(const struct action *action)
{
	action->arrangement->reversed = !action->arrangement->reversed;
}

static void next_event(const struct action *action)
{
	const struct string_pool *events = &action->model->events;
	uint32_t count = string_pool_count(events) - 1;
	uint32_t shown = count;

	while (shown && strcmp(string_pool_get(events, shown), action->model->event.name) != 0)
		shown--;
	if (count <= 1 && shown && action->state->event[0])
		action->state->event[0] = '\0';
	else if (count == 0 || (count == 1 && shown))
		notify(action->state, "No other event has samples here");
	else
		snprintf(action->state->event, EVENT_NAME_SIZE, "%s",
			 string_pool_get(events, shown % count + 1));
}

static void step(const struct action *action)
{
	struct window *window = &action->state->window;
	const struct source *source = action->model->source;
	bool has_moved = window_step(window, source, action->amount);

	if (action->amount > 0 && action->model->growing &&
	    window->until >= recorded_extent(source).until) {
		window->live = true;
		window_settle(window, source);
	} else if (!has_moved)
		notify(action->state, "The recording %s here",
		       action->amount > 0 ? "ends" : "begins");
}

static void zoom(const struct action *action)
{
	window_zoom(&action->state->window, action->model->source, action->amount);
}

static void go_live(const struct action *action)
{
	const struct source *source = action->model->source;

	window_jump(&action->state->window, source, AFTER_ALL_TIME);
	action->state->window.live = action->model->growing;
	window_settle(&action->state->window, source);
}

static void toggle_pause(const struct action *action)
{
	if (action->state->window.live)
		action->state->window.live = false;
	else
		go_live(action);
}

static void next_trigger(const struct action *action)
{
	const struct load_chart *chart = &action->model->chart;
	struct window *window = &action->state->window;

	for (size_t i = 0; i < chart->count; i++) {
		int64_t time = chart->cells[action->amount > 0 ? i : chart->count - 1 - i].mark;

		if (time &&
		    (action->amount > 0 ? time >= window->until : time < window_since(window))) {
			window_jump(window, action->model->source, time);
			return;
		}
	}
	notify(action->state, "The timeline shows no %s trigger; - zooms out",
	       action->amount > 0 ? "later" : "earlier");
}

static uint8_t *prompt_text(struct view_state *state)
{
	return (uint8_t *)(state->prompt == PROMPT_SEARCH ? view_state_arrangement(state)->search
							  : state->typed_time);
}

/* Returns the prompt if Enter has closed it, else PROMPT_NONE. */
static enum prompt edit_prompt(struct view_state *state, int key)
{
	enum prompt prompt = state->prompt;
	uint8_t *text = prompt_text(state);
	size_t length = u8_strlen(text);
	ucs4_t last;

	if (key == KEYSTROKE_ESCAPE || key == KEYSTROKE_CONTROL('u')) {
		*text = '\0';
	} else if (key == KEYSTROKE_BACKSPACE && length) {
		text[u8_prev(&last, text + length, text) - text] = '\0';
	} else if (key >= ' ' && key < KEYSTROKE_ENTER) {
		int size = u8_uctomb(text + length, (ucs4_t)key, (int)(TYPED_SIZE - 1 - length));

		text[length + (size_t)MAX(size, 0)] = '\0';
	}
	if (key == KEYSTROKE_ESCAPE || key == KEYSTROKE_ENTER)
		state->prompt = PROMPT_NONE;
	return key == KEYSTROKE_ENTER ? prompt : PROMPT_NONE;
}

static void open_prompt(const struct action *action)
{
	action->state->prompt = action->amount;
	*prompt_text(action->state) = '\0';
}

static void ask_for_flame(const struct action *action)
{
	action->state->wants_flame = true;
}

static void show_help(const struct action *action)
{
	action->state->shows_help = true;
	action->state->help_scroll = 0;
}

static void quit(const struct action *action)
{
	action->state->wants_to_quit = true;
}

/* view_help.c tells of them. */
static const struct binding {
	int keys[2];
	void (*act)(const struct action *action);
	int amount;
	bool needs_rows;
} bindings[] = {
	{ { KEYSTROKE_UP, 'k' }, move_rows, -1, true },
	{ { KEYSTROKE_DOWN, 'j' }, move_rows, 1, true },
	{ { KEYSTROKE_PAGE_UP }, move_pages, -1, true },
	{ { KEYSTROKE_PAGE_DOWN }, move_pages, 1, true },
	{ { KEYSTROKE_HOME, 'g' }, move_rows, -INT32_MAX, true },
	{ { KEYSTROKE_END, 'G' }, move_rows, INT32_MAX, true },
	{ { KEYSTROKE_ENTER }, enter, 0, true },
	{ { KEYSTROKE_ESCAPE, KEYSTROKE_BACKSPACE }, leave, 0, false },
	{ { ' ' }, toggle_fold, 0, true },
	{ { 'w' }, toggle_why, 0, true },
	{ { 's', '>' }, next_sort, 1, true },
	{ { 'S', '<' }, next_sort, -1, true },
	{ { 'r' }, reverse_sort, 0, false },
	{ { 'e' }, next_event, 0, true },
	{ { '/' }, open_prompt, PROMPT_SEARCH, false },
	{ { KEYSTROKE_LEFT }, step, -1, false },
	{ { KEYSTROKE_RIGHT }, step, 1, false },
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
		notify(state, "Nothing at %s; the recording %s %s", time_format_local(time, 0).text,
		       time < extent.since ? "begins" : "ends",
		       time_format_local(time < extent.since ? extent.since : extent.until, 0)
			       .text);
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

void controls_handle_key(struct view_state *state, const struct model *model, int key, size_t page)
{
	const struct binding *binding = find_binding(key);

	state->notice.message[0] = '\0';
	if (state->prompt) {
		if (edit_prompt(state, key) == PROMPT_TIME)
			jump_to_typed_time(state, model);
	} else if (state->shows_help &&
		   !(binding && (binding->act == move_rows || binding->act == move_pages))) {
		state->shows_help = false;
	} else if (binding) {
		binding->act(&(struct action){ state, model, view_state_arrangement(state),
					       model_cursor_row(model, state), page,
					       binding->amount });
	}
}
