/* top without a terminal: keys go in, and the screen comes out as text. */
#pragma once

#include "unit/scan/recording.h"

#include "base/text.h"
#include "top/controls.h"
#include "top/keystroke.h"
#include "top/view.h"

struct driver {
	struct selection wanted;
	struct view_state state;
	struct model model;
	int rows;
	int columns;
	struct canvas canvas;
	struct buffer text;
};

static inline void driver_free(struct driver **pointer)
{
	struct driver *driver = *pointer;

	model_free(&driver->model);
	screen_stack_free(&driver->state.screens);
	canvas_free(&driver->canvas);
	buffer_free(&driver->text);
	free(driver);
}

static inline void catch_up(struct driver *driver)
{
	struct screen_layout layout = view_layout(driver->rows, driver->columns);
	struct model *model = &driver->model;
	struct view_state *state = &driver->state;
	struct hc_error error;

	assert_true(model_arrange(model, state, (size_t)layout.cell_count));
	assert_done(model_read_listing(model, state, (size_t)driver->columns, &error) == 0, error);
	assert_done(model_read_load_chart(model, state, &error) == 0, error);
	canvas_free(&driver->canvas);
	driver->canvas = (struct canvas){ .rows = driver->rows, .columns = driver->columns };
	view_scroll(state, model, driver->rows, driver->columns);
	view_draw(&driver->canvas, &(struct view){ state, model, NULL, AT(1000), -1 });
	assert_false(driver->canvas.failed);
}

/* At 80 by 24, on a recording that passes for a store. */
static inline struct driver *driver_new(struct recording *recording, double since, double until)
{
	struct driver *driver = calloc(1, sizeof(*driver));

	setenv("TZ", "UTC", 1);
	recording->source.is_store = true;
	driver->model.source = driver->model.named_source = &recording->source;
	driver->model.wanted = &driver->wanted;
	driver->state.window = (struct window){ AT(until), AT(until) - AT(since), .live = false };
	driver->rows = 24;
	driver->columns = 80;
	catch_up(driver);
	return driver;
}

#define DRIVER(name, ...) CLEANUP(driver_free) struct driver *name = driver_new(__VA_ARGS__)

static inline void press_key(struct driver *driver, int key)
{
	controls_handle_key(&driver->state, &driver->model, key,
			    (size_t)view_layout(driver->rows, driver->columns).page);
	catch_up(driver);
}

/* A newline is Enter, and \033 is Esc. */
static inline void type(struct driver *driver, const char *keys)
{
	for (; *keys; keys++)
		press_key(driver, *keys == '\n'     ? KEYSTROKE_ENTER
				  : *keys == '\033' ? KEYSTROKE_ESCAPE
						    : *keys);
}

/* The runs of each row, with one space between two, but for blanks and meters. */
static inline const char *screen(struct driver *driver)
{
	const struct canvas *canvas = &driver->canvas;
	int headings = view_layout(canvas->rows, canvas->columns).headings;

	buffer_clear(&driver->text);
	for (int row = 0; row < canvas->rows; row++) {
		int end = -1;

		array_for_each(run, &canvas->runs) {
			const char *text = canvas->text.data + run->text;

			if (run->row != row || !text[strspn(text, " ")] ||
			    (row > headings && strstr("━╸", text)))
				continue;
			buffer_printf(&driver->text, "%s%s",
				      end >= 0 && run->column > end ? " " : "", text);
			end = run->column + (int)text_width(text);
		}
		buffer_printf(&driver->text, "\n");
	}
	return buffer_text(&driver->text);
}

#define assert_shows(driver, part) assert_contains(screen(driver), part)
