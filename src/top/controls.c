#include "top/controls.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/times.h"
#include "top/keystroke.h"
#include "top/prompt.h"

#define tell(outlook, ...) error_set(&(outlook)->notice, 0, __VA_ARGS__)

struct press {
	struct outlook *outlook;
	const struct model *model;
	struct arrangement *arrangement;
	const struct sheet_row *row; /* at the cursor, or NULL */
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
	const struct lineup *lineup = &press->model->lineup;
	struct arrangement *arrangement = press->arrangement;

	if (press->outlook->shows_help) {
		press->outlook->help_scroll =
			moved(press->outlook->help_scroll, distance, INT32_MAX);
	} else if (!press->row) {
		arrangement->scroll = moved(arrangement->scroll, distance, lineup->lines.count);
	} else {
		size_t line = moved(lineup->cursor, distance, lineup->lines.count);

		arrangement->cursor =
			line ? press->model->sheet.rows.items[lineup->lines.items[line].row].id : 0;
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
	struct outlook *outlook = press->outlook;

	if (!press->row || (press->row->flags & ROW_END))
		return;
	press->arrangement->cursor = press->row->id;
	trail_enter(&outlook->trail, MIN(trail_top(&outlook->trail)->kind + 1, LEVEL_CALLERS),
		    &press->model->sheet, press->row, &outlook->notice);
}

static void leave(const struct press *press)
{
	if (press->arrangement->search[0])
		press->arrangement->search[0] = '\0';
	else
		trail_leave(&press->outlook->trail);
}

static void toggle_why(const struct press *press)
{
	struct outlook *outlook = press->outlook;
	enum level_kind kind = trail_top(&outlook->trail)->kind;

	if (kind == LEVEL_WHY) {
		trail_leave(&outlook->trail);
		return;
	}
	if (press->row)
		press->arrangement->cursor = press->row->id;
	trail_enter(&outlook->trail, LEVEL_WHY, &press->model->sheet,
		    kind <= LEVEL_PROCESSES ? press->row : NULL, &outlook->notice);
}

static void toggle_fold(const struct press *press)
{
	const struct lineup *lineup = &press->model->lineup;
	struct arrangement *arrangement = press->arrangement;

	if (!press->row || !lineup->lines.items[lineup->cursor].has_children)
		return;
	for (size_t i = 0; i < arrangement->folded.count; i++)
		if (arrangement->folded.items[i] == press->row->id) {
			array_remove(&arrangement->folded, i, 1);
			return;
		}
	if (!array_append(&arrangement->folded, press->row->id))
		error_memory(&press->outlook->notice);
}

static void next_sort(const struct press *press)
{
	const struct sheet *sheet = &press->model->sheet;
	int choices = (int)sheet->heading_count + 1;
	int next = (press->model->lineup.sort + press->amount + choices) % choices;

	if (!sheet->subject)
		return;
	snprintf(press->arrangement->sort, FIGURE_TITLE_SIZE, "%s",
		 next < choices - 1 ? sheet->headings[next].title : sheet->subject);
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
	if (count <= 1 && shown && press->outlook->event[0])
		press->outlook->event[0] = '\0';
	else if (count == 0 || (count == 1 && shown))
		tell(press->outlook, "No other event has samples here");
	else
		snprintf(press->outlook->event, EVENT_NAME_SIZE, "%s",
			 string_pool_get(events, shown % count + 1));
}

static void step(const struct press *press)
{
	struct window *window = &press->outlook->window;
	const struct source *source = press->model->source;
	bool has_moved = window_step(window, source, press->amount);

	if (press->amount > 0 && press->model->growing &&
	    window->until >= recorded_extent(source).until) {
		window->live = true;
		window_settle(window, source);
	} else if (!has_moved)
		tell(press->outlook, "The recording %s here",
		     press->amount > 0 ? "ends" : "begins");
}

static void zoom(const struct press *press)
{
	window_zoom(&press->outlook->window, press->model->source, press->amount);
}

static void go_live(const struct press *press)
{
	const struct source *source = press->model->source;

	window_jump(&press->outlook->window, source, AFTER_ALL_TIME);
	press->outlook->window.live = press->model->growing;
	window_settle(&press->outlook->window, source);
}

static void toggle_pause(const struct press *press)
{
	if (press->outlook->window.live)
		press->outlook->window.live = false;
	else
		go_live(press);
}

static void next_trigger(const struct press *press)
{
	const struct strip *strip = &press->model->strip;
	struct window *window = &press->outlook->window;

	for (size_t i = 0; i < strip->count; i++) {
		int64_t time = strip->cells[press->amount > 0 ? i : strip->count - 1 - i].mark;

		if (time &&
		    (press->amount > 0 ? time >= window->until : time < window_since(window))) {
			window_jump(window, press->model->source, time);
			return;
		}
	}
	tell(press->outlook, "The timeline shows no %s trigger; - zooms out",
	     press->amount > 0 ? "later" : "earlier");
}

static void open_prompt(const struct press *press)
{
	prompt_open(press->outlook, press->amount);
}

static void ask_for_flame(const struct press *press)
{
	press->outlook->wants_flame = true;
}

static void show_help(const struct press *press)
{
	press->outlook->shows_help = true;
	press->outlook->help_scroll = 0;
}

static void quit(const struct press *press)
{
	press->outlook->wants_to_quit = true;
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

bool controls_need_rows(const struct outlook *outlook, int key)
{
	const struct binding *binding = find_binding(key);

	return !outlook->prompt && !outlook->shows_help && binding && binding->needs_rows;
}

void controls_jump(struct outlook *outlook, const struct source *source, int64_t time)
{
	struct store_span extent = recorded_extent(source);

	window_jump(&outlook->window, source, time);
	if (time < window_since(&outlook->window) || time > outlook->window.until)
		tell(outlook, "Nothing at %s; the recording %s %s", time_format_local(time, 0).text,
		     time < extent.since ? "begins" : "ends",
		     time_format_local(time < extent.since ? extent.since : extent.until, 0).text);
}

static void jump_to_typed_time(struct outlook *outlook, const struct model *model)
{
	/* In a file, "03:12" and "5m" count back from its end. */
	struct store_span extent = recorded_extent(model->source);
	int64_t now = model->growing ? clock_wall() : extent.until;
	int64_t time;

	if (!outlook->typed_time[0] ||
	    time_parse(outlook->typed_time, now, &time, &outlook->notice) < 0)
		return;
	/* A window on all of a file has nowhere to move. */
	if (!model->growing && outlook->window.length_ns >= extent.until - extent.since)
		outlook->window.length_ns =
			round_duration_below(MIN((extent.until - extent.since) / 10, MINUTE));
	controls_jump(outlook, model->source, time);
}

void controls_press(struct outlook *outlook, const struct model *model, int key, size_t page)
{
	const struct binding *binding = find_binding(key);

	outlook->notice.message[0] = '\0';
	if (outlook->prompt) {
		if (prompt_press(outlook, key) == PROMPT_TIME)
			jump_to_typed_time(outlook, model);
	} else if (outlook->shows_help &&
		   !(binding && (binding->act == move_rows || binding->act == move_pages))) {
		outlook->shows_help = false;
	} else if (binding) {
		binding->act(&(struct press){ outlook, model, outlook_arrangement(outlook),
					      model_cursor_row(model, outlook), page,
					      binding->amount });
	}
}
