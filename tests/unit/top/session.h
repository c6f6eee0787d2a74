/* top without a terminal: keys go in, and the screen comes out as text. */
#pragma once

#include "unit/scan/recording.h"

#include "base/text.h"
#include "top/controls.h"
#include "top/keystroke.h"
#include "top/view.h"

struct sitting {
	struct selection wanted;
	struct view_state state;
	struct model model;
	int rows;
	int columns;
	struct canvas canvas;
	struct buffer text;
};

static inline void sitting_free(struct sitting **pointer)
{
	struct sitting *sitting = *pointer;

	model_free(&sitting->model);
	screen_stack_free(&sitting->state.screens);
	canvas_free(&sitting->canvas);
	buffer_free(&sitting->text);
	free(sitting);
}

static inline void catch_up(struct sitting *sitting)
{
	struct screen_layout layout = view_layout(sitting->rows, sitting->columns);
	struct model *model = &sitting->model;
	struct view_state *state = &sitting->state;
	struct hc_error error;

	assert_true(model_arrange(model, state, (size_t)layout.cell_count));
	assert_done(model_read_listing(model, state, (size_t)sitting->columns, &error) == 0, error);
	assert_done(model_read_load_chart(model, state, &error) == 0, error);
	canvas_free(&sitting->canvas);
	sitting->canvas = (struct canvas){ .rows = sitting->rows, .columns = sitting->columns };
	view_scroll(state, model, sitting->rows, sitting->columns);
	view_draw(&sitting->canvas, &(struct scene){ state, model, NULL, AT(1000), -1 });
	assert_false(sitting->canvas.failed);
}

static inline int never_grows(struct source *source UNUSED, struct hc_error *error UNUSED)
{
	return 0;
}

/* At 80 by 24, on a recording that passes for a store. */
static inline struct sitting *sit_down(struct recording *recording, double since, double until)
{
	struct sitting *sitting = calloc(1, sizeof(*sitting));

	setenv("TZ", "UTC", 1);
	recording->source.refresh = never_grows;
	sitting->model.source = sitting->model.named_source = &recording->source;
	sitting->model.wanted = &sitting->wanted;
	sitting->state.window = (struct window){ AT(until), AT(until) - AT(since), .live = false };
	sitting->rows = 24;
	sitting->columns = 80;
	catch_up(sitting);
	return sitting;
}

#define SITTING(name, ...) CLEANUP(sitting_free) struct sitting *name = sit_down(__VA_ARGS__)

static inline void press_key(struct sitting *sitting, int key)
{
	controls_press(&sitting->state, &sitting->model, key,
		       (size_t)view_layout(sitting->rows, sitting->columns).page);
	catch_up(sitting);
}

/* A newline is Enter, and \033 is Esc. */
static inline void type(struct sitting *sitting, const char *keys)
{
	for (; *keys; keys++)
		press_key(sitting, *keys == '\n'     ? PRESS_ENTER
				   : *keys == '\033' ? PRESS_ESCAPE
						     : *keys);
}

/* The strokes of each row, with one space between two, but for blanks and meters. */
static inline const char *screen(struct sitting *sitting)
{
	const struct canvas *canvas = &sitting->canvas;
	int headings = view_layout(canvas->rows, canvas->columns).headings;

	buffer_clear(&sitting->text);
	for (int row = 0; row < canvas->rows; row++) {
		int end = -1;

		array_for_each(stroke, &canvas->strokes) {
			const char *text = canvas->text.data + stroke->text;

			if (stroke->row != row || !text[strspn(text, " ")] ||
			    (row > headings && strstr("━╸", text)))
				continue;
			buffer_printf(&sitting->text, "%s%s",
				      end >= 0 && stroke->column > end ? " " : "", text);
			end = stroke->column + (int)text_width(text);
		}
		buffer_printf(&sitting->text, "\n");
	}
	return buffer_text(&sitting->text);
}

#define assert_shows(sitting, part) assert_contains(screen(sitting), part)
