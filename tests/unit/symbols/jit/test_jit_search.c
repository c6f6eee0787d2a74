#include <inttypes.h>
#include <sys/mman.h>

#include "base/file.h"
#include "symbols/jit/jit_file.h"
#include "unit.h"

static int file_of(const struct buffer *text)
{
	int file = memfd_create("map", MFD_CLOEXEC);

	assert_int_equal(file_write(file, text->data, text->size), 0);
	return file;
}

static void put_random_line(struct buffer *text, uint64_t *seed, unsigned number)
{
	static const char *const endings[] = { "\n", "\r\n", "\n\n" };

	buffer_printf(text, "%s%" PRIx64 " %" PRIX64 " function %u%s",
		      random_below(seed, 2) ? "0x" : "", random_below(seed, 1 << 20),
		      random_below(seed, 64), number, endings[random_below(seed, 3)]);
	if (!random_below(seed, 5000))
		buffer_put_zeros(text, random_below(seed, 300 * KIB));
}

static void a_search_finds_what_reading_every_line_would(UNUSED void **state)
{
	for (uint64_t round = 1; round <= 4; round++) {
		CLEANUP(code_map_free) struct code_map whole = { .max_bytes = UINT64_MAX };
		CLEANUP(code_map_free) struct code_map found = { 0 };
		struct jit_regions regions = { .bits = (unsigned)(round - 1) * 3 };
		struct jit_news news = { 0 };
		uint64_t seed = round;

		buffer_printf(&news.lines, "0 100000 beneath all%s\n", round % 2 ? "" : " of them");
		for (unsigned number = 0; number < 20000; number++)
			put_random_line(&news.lines, &seed, number);
		while (regions.count < JIT_SEARCH_MAX_REGIONS)
			jit_regions_add(&regions, random_below(&seed, 1200000));

		AUTO_CLOSE int file = file_of(&news.lines);

		assert_int_equal(jit_search(file, 0, news.lines.size, &regions, &found),
				 JIT_SEARCH_DONE);
		assert_true(jit_news_apply(&news, 0, &whole));
		buffer_free(&news.lines);
		for (uint64_t i = 0; i < regions.count << regions.bits; i++) {
			uint64_t address = (regions.numbers[i >> regions.bits] << regions.bits) +
					   i % (1U << regions.bits);
			const struct code *expected = code_map_find(&whole, address, 0);

			assert_string_equal(code_map_find(&found, address, 0)->name,
					    expected ? expected->name : "");
		}
	}
}

static void nothing_is_found_outside_the_regions_or_the_lines_given(UNUSED void **state)
{
	CLEANUP(code_map_free) struct code_map found = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	struct jit_regions regions = { { 1 }, 1, 8 };

	buffer_printf(&text, "100 10 stale\n110 1000 own\n110 10 unread\n");

	AUTO_CLOSE int file = file_of(&text);

	assert_int_equal(jit_search(file, 13, 26, &regions, &found), JIT_SEARCH_DONE);
	assert_string_equal(code_map_find(&found, 0x100, 0)->name, "");
	assert_string_equal(code_map_find(&found, 0x110, 0)->name, "own");
	assert_null(code_map_find(&found, 0x200, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_search_finds_what_reading_every_line_would),
		cmocka_unit_test(nothing_is_found_outside_the_regions_or_the_lines_given),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
