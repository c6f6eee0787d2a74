#include "unit/unit.h"

#include <unistr.h>

#include "base/suggest.h"
#include "base/text.h"

static void assert_escapes(void (*put)(struct buffer *, const char *), const char *text,
			   const char *expected)
{
	AUTO_BUFFER struct buffer buffer = { 0 };

	put(&buffer, text);
	assert_string_equal(buffer_text(&buffer), expected);
}

static void each_format_has_its_escapes(void **state UNUSED)
{
	assert_escapes(text_put_valid, "a\xff\n日\xe6\x97", "a�\n日�");
	assert_escapes(text_put_visible, "\x1b[2J\n\xc2\x9b\xe2\x80\xa8;é",
		       "\\x1b[2J\\n\\x9b\\u2028;é");
	assert_escapes(text_put_frame, "a;b\nc 12", "a:b\\nc 12");
}

static void text_is_cut_between_characters(void **state UNUSED)
{
	AUTO_BUFFER struct buffer buffer = { 0 };

	assert_int_equal(text_width("a日e\xcc\x81"), 4);
	text_put_cut_end(&buffer, "日本語の名前", 6);
	text_put_cut_middle(&buffer, "/system.slice/api.service", 18);
	text_put_cut_end(&buffer, " fits", 5);
	assert_string_equal(buffer_text(&buffer), "日本…/syste…api.service fits");
}

static void any_bytes_become_valid_text_that_fits(void **state UNUSED)
{
	static const char *const pieces[] = { "a",    "日", "\xcc\x81", "\xe6",         "\x97",
					      "\xff", "\n", "\x1b",     "\xed\xa0\x80", "😀" };

	for (uint64_t seed = 1, step = 0; step < 5000; step++) {
		AUTO_BUFFER struct buffer name = { 0 };
		AUTO_BUFFER struct buffer visible = { 0 };
		AUTO_BUFFER struct buffer cut = { 0 };
		size_t width = random_below(&seed, 20);

		for (uint64_t count = random_below(&seed, 12); count > 0; count--)
			buffer_printf(&name, "%s", pieces[random_below(&seed, LENGTH(pieces))]);
		text_put_visible(&visible, buffer_text(&name));
		(step % 2 ? text_put_cut_end : text_put_cut_middle)(&cut, buffer_text(&visible),
								    width);

		const char *text = buffer_text(&cut);
		size_t most = MIN(width, text_width(buffer_text(&visible)));

		assert_null(u8_check((const uint8_t *)text, cut.size));
		assert_null(strpbrk(text, "\n\x1b"));
		assert_in_range(text_width(text), most < 2 ? 0 : most - 2, most);
	}
}

static void assert_suggests(const char *typed, const char *hint)
{
	static const char *const words[] = { "export", "report", "container", "ps" };
	struct suggestion suggestion = { .typed = typed };

	for (size_t i = 0; i < LENGTH(words); i++)
		suggestion_offer(&suggestion, words[i]);
	assert_string_equal(suggestion_hint(&suggestion, "--"), hint);
}

static void only_a_near_word_is_suggested(void **state UNUSED)
{
	assert_suggests("reprot", " (did you mean --report?)");
	assert_suggests("rport", " (did you mean --report?)");
	assert_suggests("PS", " (did you mean --ps?)");
	assert_suggests("cont", " (did you mean --container?)");
	assert_suggests("flame", "");
	assert_suggests("", "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_format_has_its_escapes),
		cmocka_unit_test(text_is_cut_between_characters),
		cmocka_unit_test(any_bytes_become_valid_text_that_fits),
		cmocka_unit_test(only_a_near_word_is_suggested),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
