#include "base/buffer.h"
#include "config/ini.h"
#include "unit/unit.h"

/* Every setting as "LINE SECTION.KEY=<VALUE>", and every fault as "LINE! MESSAGE". */
static const char *entries_of(const char *text, size_t size, struct buffer *entries)
{
	struct ini ini = ini_make(text, size);
	struct hc_error error;

	buffer_clear(entries);
	for (int result; (result = ini_next(&ini, &error));)
		if (result < 0)
			buffer_printf(entries, "%u! %s;", ini.line, error.message);
		else if (ini.key[0])
			buffer_printf(entries, "%u %s.%s=<%s>", ini.line, ini.section, ini.key,
				      ini.value);
	return buffer_text(entries);
}

static void the_grammar_is_perfs(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "[a] k=v", "1 a.k=<v>" },
		{ "\xef\xbb\xbf[A]\r\n\tKeY\t= \tx \t y \r\n", "2 a.key=<x y>" },
		{ "[a]\rk=1\rl=2", "2 a.k=<1>3 a.l=<2>" },
		{ "# c\n; c\n[a] # c\nk = x#y\nl = x ;y", "4 a.k=<x>5 a.l=<x>" },
		{ "[a]\nk = \" x  #;\"y 'z'", "2 a.k=< x  #;y 'z'>" },
		{ "[a]\nk = \\n\\t\\b\\\\\\\"", "2 a.k=<\n\t\b\\\">" },
		{ "[a]\nk = x \\\r\n   y\\\nz\nl =", "2 a.k=<x yz>5 a.l=<>" },
		{ "[a \"B\\\"c\"]\nk=v", "2 a.B\"c.k=<v>" },
		{ "[a]\nk = a\u2013b \"\u2013\u00a0\"", "2 a.k=<a\u2013b \u2013\u00a0>" },
		{ "[a]\nk = /a\\x2db.slice", "2 a.k=</a\\x2db.slice>" },
	};
	AUTO_BUFFER struct buffer entries = { 0 };

	for (size_t i = 0; i < LENGTH(cases); i++)
		assert_string_equal(entries_of(cases[i][0], strlen(cases[i][0]), &entries),
				    cases[i][1]);
}

static void a_fault_names_its_line_and_spares_the_next(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "[a]\nk\nl=1", "2! k: expected '=' before the end" },
		{ "[a]\nk: v\nl=1", "2! k: expected '=', found ':'" },
		{ "[a]\nk=\"v\nl=1", "2! k: expected a closing quote" },
		{ "[a]\nk=\\q\nl=1", "after a backslash, found 'q'" },
		{ "[a]\nk=v\xc2\xa0\nl=1", "2! k: found a no-break space" },
		{ "[a]\nk=v\u200b\nl=1", "2! k: found a zero-width space" },
		{ "[a]\nk=-g \u2013a\nl=1", "2! k: found a typographic dash" },
		{ "[a]\nk=\u201cv\u201d\nl=1", "2! k: found a typographic quote" },
		{ "[a]\n\ufeff[b]\nl=1", "2! found a byte-order mark inside" },
		{ "[a]\n=v\nl=1", "2! expected [section] or key = value" },
		{ "\n[a\nl=1", "2! expected ']'" },
	};
	AUTO_BUFFER struct buffer entries = { 0 };

	for (size_t i = 0; i < LENGTH(cases); i++) {
		entries_of(cases[i][0], strlen(cases[i][0]), &entries);
		assert_contains(buffer_text(&entries), cases[i][1]);
		assert_contains(buffer_text(&entries), ";3 a.l=<1>");
	}
}

static void utf16_is_named_with_or_without_its_mark(void **state UNUSED)
{
	static const char texts[][9] = { "\xff\xfe[\0a\0]\0", "\xfe\xff\0[\0a\0]", "[\0a\0]\0\n\0",
					 "#\0\n\0[\0a\0" };
	AUTO_BUFFER struct buffer entries = { 0 };

	for (size_t i = 0; i < LENGTH(texts); i++)
		assert_contains(entries_of(texts[i], 8, &entries), "UTF-16; save as UTF-8");
}

static void a_value_holds_1022_bytes(void **state UNUSED)
{
	char text[1025];
	struct hc_error error;

	memset(text, 'v', sizeof(text));
	text[1] = '=';

	struct ini fits = ini_make(text, sizeof(text) - 1);
	struct ini too_long = ini_make(text, sizeof(text));

	assert_int_equal(ini_next(&fits, &error), 1);
	assert_int_equal(strlen(fits.value), 1022);
	assert_int_equal(ini_next(&too_long, &error), -1);
	assert_contains(error.message, "longer than 1022");
}

static void any_bytes_are_read_to_their_end(void **state UNUSED)
{
	static const char alphabet[] = "[]\"\\=#; \t\r\n\nakx.\xc2\xa0\xff";
	uint64_t seed = 1;

	for (int round = 0; round < 5000; round++) {
		size_t size = 1 + random_below(&seed, 60);
		AUTO_FREE char *text = malloc(size);
		size_t entries = 0;

		for (size_t i = 0; i < size; i++)
			text[i] = alphabet[random_below(&seed, sizeof(alphabet))];
		for (struct ini ini = ini_make(text, size); ini_next(&ini, NULL);) {
			assert_in_range(++entries, 1, size);
			assert_in_range(ini.line, 1, size);
			assert_in_range(strlen(ini.value), 0, size);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_grammar_is_perfs),
		cmocka_unit_test(a_fault_names_its_line_and_spares_the_next),
		cmocka_unit_test(utf16_is_named_with_or_without_its_mark),
		cmocka_unit_test(a_value_holds_1022_bytes),
		cmocka_unit_test(any_bytes_are_read_to_their_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
