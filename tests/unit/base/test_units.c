#include "unit/unit.h"

#include "base/clock.h"
#include "base/units.h"

static void sizes_and_durations_are_read_as_people_write_them(void **state UNUSED)
{
	static const struct {
		const char *text;
		int64_t value;
	} sizes[] = { { "4096", 4096 },    { "512K", 512 * KIB }, { "1.5 GB", 1536 * MIB },
		      { "2MiB", 2 * MIB }, { "2Gi", 2 * GIB },    { "1g", GIB } },
	  durations[] = { { "0", 0 },
			  { "250ms", 250 * MILLISECOND },
			  { "1.5s", 1500 * MILLISECOND },
			  { "1h30m", 90 * MINUTE },
			  { "7 days", 7 * DAY },
			  { "3µs", 3000 } };
	struct hc_error error;
	uint64_t bytes;
	int64_t nanoseconds;

	for (size_t i = 0; i < LENGTH(sizes); i++) {
		assert_done(size_parse(sizes[i].text, &bytes, &error) == 0, error);
		assert_int_equal(bytes, sizes[i].value);
	}
	for (size_t i = 0; i < LENGTH(durations); i++) {
		assert_done(duration_parse(durations[i].text, &nanoseconds, &error) == 0, error);
		assert_int_equal(nanoseconds, durations[i].value);
	}
}

static void nonsense_and_overflow_are_refused(void **state UNUSED)
{
	static const char *const texts[] = {
		"",       ".",    "-1s",      "1x",      "s",
		"1.2.3s", "1h30", "9999999T", "999999w", "99999999999999999999"
	};
	uint64_t bytes;
	int64_t nanoseconds;

	for (size_t i = 0; i < LENGTH(texts); i++) {
		assert_int_equal(size_parse(texts[i], &bytes, NULL), -1);
		assert_int_equal(duration_parse(texts[i], &nanoseconds, NULL), -1);
	}
}

static void a_point_that_may_part_thousands_is_refused(void **state UNUSED)
{
	struct hc_error error;
	uint64_t bytes;

	assert_int_equal(size_parse("2.048 MB", &bytes, &error), -1);
	assert_contains(error.message, "thousands");
	assert_done(size_parse("0.125G", &bytes, &error) == 0, error);
	assert_done(size_parse("1.1250G", &bytes, &error) == 0, error);
	assert_done(size_parse("1024.125M", &bytes, &error) == 0, error);
}

static void what_is_shown_reads_back_as_nearly_the_same(void **state UNUSED)
{
	for (uint64_t seed = 1, step = 0; step < 20000; step++) {
		int64_t value = (int64_t)(random_below(&seed, 1 << 20) << step % 40);
		uint64_t bytes;
		int64_t nanoseconds;

		assert_int_equal(size_parse(size_format(value).text, &bytes, NULL), 0);
		assert_in_range(bytes, value - value / 50, value + value / 50);
		assert_int_equal(duration_parse(duration_format(value).text, &nanoseconds, NULL),
				 0);
		assert_in_range(nanoseconds, value - value / 25, value + value / 50);
	}
	assert_string_equal(duration_format(-90 * MINUTE).text, "-1h30m");
	assert_string_equal(size_format(1536 * KIB).text, "1.5 MiB");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes_and_durations_are_read_as_people_write_them),
		cmocka_unit_test(nonsense_and_overflow_are_refused),
		cmocka_unit_test(a_point_that_may_part_thousands_is_refused),
		cmocka_unit_test(what_is_shown_reads_back_as_nearly_the_same),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
