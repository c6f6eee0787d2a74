/* The loop. It has one thread: a long read stops between chunks to take keys and to draw. */
#include "top/top.h"

#include "base/clock.h"
#include "top/controls.h"
#include "top/keystroke.h"
#include "top/save_flame.h"
#include "top/terminal.h"
#include "top/view.h"

#define REFRESH_NS (500 * MILLISECOND)
#define KEYS_INTERVAL_NS (100 * MILLISECOND)
#define LONGEST_HOLD_NS (3 * SECOND)

enum {
	/* However long following the recording takes, it rests this many times longer. */
	REST_RATIO = 4
};

struct top {
	const struct top_options *options;
	struct terminal *terminal;
	struct view_state state;
	struct model model;
	struct canvas size; /* the screen's, when keys were last taken */
	bool failed;        /* memory ran out */

	/* The read in progress. */
	struct listing_question question;
	int cell_count;
	uint64_t keys_due;

	int held_key; /* typed ahead of the rows that it is for */
	uint64_t held_since;
};

static struct screen_layout layout_of(const struct top *top)
{
	return view_layout(top->size.rows, top->size.columns);
}

static size_t text_width_of(const struct top *top)
{
	return (size_t)MAX(top->size.columns - 2, 1);
}

static void arrange(struct top *top)
{
	int64_t step_ns = window_fit_sums(&top->state.window, top->model.source);

	if (step_ns && !top->state.notice.message[0])
		error_set(&top->state.notice, 0,
			  "Only sums remain of this time, so the window is of whole %s",
			  step_ns == HOUR ? "hours" : "minutes");
	top->size = terminal_canvas(top->terminal);
	top->failed |= !model_arrange(&top->model, &top->state, (size_t)layout_of(top).cell_count);
}

static void draw(struct top *top, int progress)
{
	AUTO_CANVAS struct canvas canvas = top->size;

	view_scroll(&top->state, &top->model, canvas.rows, canvas.columns);
	view_draw(&canvas, &(struct view){ &top->state, &top->model, top->options->origin,
					   clock_wall(), progress });
	top->failed |= canvas.failed;
	if (!canvas.failed)
		terminal_show(top->terminal, &canvas);
}

static bool is_over(struct top *top)
{
	return top->failed || top->state.wants_to_quit || terminal_has_ended(top->terminal);
}

static bool question_stands(const struct top *top)
{
	struct listing_question question = model_question(&top->state, text_width_of(top));

	return listing_questions_agree(&question, &top->question) &&
	       top->cell_count == layout_of(top).cell_count;
}

/* False if there was none. A key whose rows are too long in coming is dropped. */
static bool take_key(struct top *top, int timeout_ms)
{
	if (!top->held_key) {
		top->held_key = terminal_read(top->terminal, timeout_ms);
		top->held_since = clock_monotonic();
	}

	int key = top->held_key;
	bool early = key && controls_need_rows(&top->state, key) &&
		     !model_fits_level(&top->model, &top->state);

	if (!key || (early && clock_monotonic() - top->held_since < LONGEST_HOLD_NS))
		return false;
	top->held_key = KEYSTROKE_NOTHING;
	if (!early && key != KEYSTROKE_RESIZE)
		controls_handle_key(&top->state, &top->model, key, (size_t)layout_of(top).page);
	arrange(top);
	return true;
}

/* The selection borrows names from the screen stack, so a read must end as soon as that changes. */
static int poll_keys(double share, int64_t time UNUSED, void *context, struct hc_error *error)
{
	struct top *top = context;

	if (clock_monotonic() < top->keys_due)
		return 0;

	bool stands = true;

	/* All that were typed, or each would wait for a read of its own to be given up. */
	while (!top->state.wants_flame && !is_over(top) && take_key(top, 0))
		stands &= question_stands(top);
	draw(top, stands ? (int)(share * 100) : 0);
	top->keys_due = clock_monotonic() + KEYS_INTERVAL_NS;
	return stands && !is_over(top) ? 0 : error_set(error, ECANCELED, "the read was given up");
}

static void save_view(struct top *top)
{
	struct hc_error *notice = &top->state.notice;
	struct hc_error error;
	struct short_text name;

	top->state.wants_flame = false;
	model_select(&top->model, &top->state);
	if (save_flame(&(struct scan){ top->model.named_source, .progress = top->model.progress },
		       &top->model.selection, &name, &error) == 0)
		error_set(notice, 0, "Saved %s", name.text);
	else if (error.code == ECANCELED)
		error_set(notice, ECANCELED, "The view changed, so no flame graph was saved");
	else
		*notice = error;
}

/* A recording without cgroups has a tree of one row, which nobody wants to see. */
static bool skip_bare_tree(struct top *top)
{
	const struct listing_row *row = model_cursor_row(&top->model, &top->state);

	return top->state.screens.serials == 0 && row && row->name == ROW_NONE &&
	       row->parent == ROW_NONE &&
	       screen_stack_enter(&top->state.screens, LEVEL_PROCESSES, &top->model.listing, NULL,
				  NULL) == 0;
}

/* Brings the model up to the view state. False if the view state changed meanwhile. */
static bool answer(struct top *top)
{
	struct hc_error error;

	arrange(top);
	top->question = model_question(&top->state, text_width_of(top));
	top->cell_count = layout_of(top).cell_count;
	top->keys_due = clock_monotonic() + KEYS_INTERVAL_NS;
	if (top->state.wants_flame) {
		save_view(top);
		return false;
	}
	if (model_read_listing(&top->model, &top->state, text_width_of(top), &error) < 0) {
		top->failed |= error.code != ECANCELED;
		return false;
	}
	if (skip_bare_tree(top))
		return false;
	if (model_read_load_chart(&top->model, &top->state, &error) < 0) {
		if (error.code == ECANCELED)
			return false;
		top->state.notice = error;
	}
	return !top->state.wants_flame;
}

static void follow_recording(struct top *top)
{
	const struct top_options *options = top->options;
	struct hc_error error;

	if ((options->check && options->check(options->context, &error) < 0) ||
	    source_refresh(top->model.named_source, &error) < 0)
		top->state.notice = error;
	if (top->state.window.live)
		window_settle(&top->state.window, top->model.source);
}

static void run(struct top *top)
{
	uint64_t refresh_at = 0;

	while (!is_over(top)) {
		uint64_t start = clock_monotonic();
		bool refreshes = start >= refresh_at;

		if (refreshes && top->model.growing)
			follow_recording(top);

		bool answered = answer(top);
		uint64_t end = clock_monotonic();

		if (refreshes)
			refresh_at = end + MAX(REFRESH_NS, REST_RATIO * (end - start));
		if (!answered)
			continue;
		draw(top, -1);
		take_key(top, refresh_at > end
				      ? (int)(MIN(refresh_at - end, SECOND) / MILLISECOND) + 1
				      : 0);
	}
}

static void begin(struct top *top)
{
	const struct window *asked = &top->options->window;

	top->state.window = *asked;
	top->state.notice = top->options->notice;
	if (!asked->live &&
	    recorded_within(top->model.source, window_since(asked), asked->until) == 0)
		controls_jump(&top->state, top->model.source, asked->until - asked->length_ns / 2);
}

int top_run(struct source **source, const struct top_options *options, struct hc_error *error)
{
	AUTO_FREE struct top *top = calloc(1, sizeof(*top));

	if (!top)
		return error_memory(error);
	top->model.progress = (struct read_progress){ poll_keys, .context = top };
	top->options = options;
	top->model.source = *source;
	if (options->debug && debug_source_wrap(source, options->debug, error) < 0)
		return -1;
	top->model.named_source = *source;
	top->model.wanted = options->selection;
	top->model.growing = options->growing;
	if (!(top->terminal = terminal_open(error)))
		return -1;
	begin(top);
	run(top);
	terminal_close(top->terminal);
	model_free(&top->model);
	screen_stack_free(&top->state.screens);
	return top->failed ? error_memory(error) : 0;
}
