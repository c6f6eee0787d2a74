#include "unit/top/driver.h"

#include <unistr.h>

static void put_hostile_name(struct buffer *name, uint64_t *seed)
{
	static const char *const pieces[] = {
		"\033[2J",   "\n",   "\xff", "\xc2\x9b", "\xe2\x80\xac",      "日本語",
		"e\xcc\x81", "%s%n", "*",    " ",        "rather_a_long_name"
	};

	for (uint64_t count = 1 + random_below(seed, 6); count > 0; count--)
		buffer_printf(name, "%s", pieces[random_below(seed, LENGTH(pieces))]);
}

static void add_hostile_sample(struct chunk *chunk, double time, uint64_t *seed)
{
	AUTO_BUFFER struct buffer cgroup = { 0 };
	AUTO_BUFFER struct buffer comm = { 0 };
	AUTO_BUFFER struct buffer stack = { 0 };

	for (uint64_t depth = random_below(seed, 30) ? random_below(seed, 4) : 80; depth > 0;
	     depth--) {
		buffer_printf(&cgroup, "/");
		put_hostile_name(&cgroup, seed);
		put_hostile_name(&stack, seed);
		buffer_printf(&stack, "%s", depth > 1 ? ";" : "");
	}
	put_hostile_name(&comm, seed);
	add_sample(chunk, time, random_below(seed, 9) ? NULL : "\033]0;event\a",
		   (int64_t)1 << random_below(seed, 56), buffer_text(&cgroup), buffer_text(&comm),
		   (int32_t)random_below(seed, 9) - 1, .stack = buffer_text(&stack));
	if (random_below(seed, 20) == 0)
		chunk_add(chunk, marks, AT(time),
			  .trigger = chunk_add_string(chunk, buffer_text(&comm)));
}

static void check_strokes(const struct canvas *canvas)
{
	array_for_each(run, &canvas->runs) {
		const char *text = canvas->text.data + run->text;

		assert_in_range(run->row, 0, canvas->rows - 1);
		assert_in_range(run->column + text_width(text), run->column, canvas->columns);
		assert_null(u8_check((const uint8_t *)text, strlen(text)));
		assert_null(strpbrk(text, "\033\n\r\t\a"));
		assert_null(strstr(text, "\xc2\x9b"));
		assert_null(strstr(text, "\xe2\x80\xac"));
	}
}

static void check_cursor_is_on_screen(const struct driver *top)
{
	size_t scroll = screen_stack_top(&top->state.screens)->arrangement.scroll;

	if (model_cursor_row(&top->model, &top->state))
		assert_in_range(top->model.row_order.cursor, scroll,
				scroll + (size_t)view_layout(top->rows, top->columns).page - 1);
}

static void any_keys_at_any_size_leave_only_text_within_the_screen(void **state UNUSED)
{
	static const int keys[] = { KEYSTROKE_ENTER,
				    KEYSTROKE_ENTER,
				    KEYSTROKE_ENTER,
				    KEYSTROKE_ESCAPE,
				    KEYSTROKE_BACKSPACE,
				    KEYSTROKE_UP,
				    KEYSTROKE_DOWN,
				    KEYSTROKE_DOWN,
				    KEYSTROKE_LEFT,
				    KEYSTROKE_RIGHT,
				    KEYSTROKE_PAGE_DOWN,
				    KEYSTROKE_END,
				    KEYSTROKE_HOME,
				    '+',
				    '-',
				    ' ',
				    's',
				    'S',
				    'r',
				    'e',
				    'w',
				    '/',
				    't',
				    'l',
				    'p',
				    '[',
				    ']',
				    '?',
				    0x65e5,
				    0x9b };
	RECORDING(recording);
	uint64_t seed = 1;
	size_t deepest = 0;

	for (int second = 0; second < 12; second += 1 + (second == 5) * 3) {
		struct chunk *chunk = add_chunk(&recording, second, second + 1);

		for (int i = 0; i < 8; i++)
			add_hostile_sample(chunk, second + i / 8.0, &seed);
	}
	DRIVER(top, &recording, 0, 12);

	for (int round = 0; round < 3000; round++) {
		if (round % 20 == 0) {
			top->rows = 1 + (int)random_below(&seed, 60);
			top->columns = 1 + (int)random_below(&seed, round % 200 ? 140 : 700);
			top->model.growing = random_below(&seed, 2);
		}
		if (round % 100 == 0)
			while (screen_stack_leave(&top->state.screens))
				catch_up(top);
		press_key(top, keys[random_below(&seed, LENGTH(keys))]);
		check_strokes(&top->canvas);
		check_cursor_is_on_screen(top);
		deepest = MAX(deepest, top->state.screens.depth);
	}
	assert_true(deepest >= 4);
}

static void the_help_fits_80_by_24_uncut(void **state UNUSED)
{
	RECORDING(recording);

	add_chunk(&recording, 0, 1);
	DRIVER(top, &recording, 0, 1);

	type(top, "?");
	assert_shows(top, "Any key goes back");
	assert_null(strstr(screen(top), "…"));
}

static void figures_have_readable_units(void **state UNUSED)
{
	assert_string_equal(figure_format(NO_FIGURE, FIGURE_LOAD).text, "-");
	assert_string_equal(figure_format(0.00001, FIGURE_LOAD).text, "<0.1%");
	assert_string_equal(figure_format(64, FIGURE_LOAD).text, "6400%");
	assert_string_equal(figure_format(999.7, FIGURE_RATE).text, "1.0k/s");
	assert_string_equal(figure_format(31e9, FIGURE_RATE).text, "31G/s");
	assert_string_equal(figure_format(1536, FIGURE_BYTE_RATE).text, "1.5 KiB/s");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_keys_at_any_size_leave_only_text_within_the_screen),
		cmocka_unit_test(the_help_fits_80_by_24_uncut),
		cmocka_unit_test(figures_have_readable_units),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
