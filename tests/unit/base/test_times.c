#include "../unit.h"

#include "base/clock.h"
#include "base/times.h"

#define CENTRAL_EUROPE "CET-1CEST,M3.5.0,M10.5.0/3"
#define NOW (1798192800 * SECOND) /* 2026-12-25 10:00 UTC */

static void use_zone(const char *zone)
{
	setenv("TZ", zone, 1);
	tzset();
}

static void assert_means(const char *text, int64_t now, const char *utc)
{
	struct hc_error error;
	int64_t time;

	assert_done(time_parse(text, now, &time, &error) == 0, error);
	assert_contains(time_format(time).text, utc);
}

static void assert_refused(const char *text, const char *reason)
{
	struct hc_error error;
	int64_t time;

	assert_int_equal(time_parse(text, NOW, &time, &error), -1);
	assert_contains(error.message, reason);
}

static void every_spelling_is_understood(void **state UNUSED)
{
	static const char *const spellings[][2] = {
		{ "now", "2026-12-25T10:00:00.000000000Z" },
		{ "5m", "2026-12-25T09:55:00" },
		{ "-5m", "2026-12-25T09:55:00" },
		{ "1h30m ago", "2026-12-25T08:30:00" },
		{ "03:12", "2026-12-25T02:12:00" },
		{ "3:12:07.25", "2026-12-25T02:12:07.250000000Z" },
		{ "03:12 UTC", "2026-12-25T03:12:00" },
		{ "today", "2026-12-24T23:00:00" },
		{ "yesterday 03:12", "2026-12-24T02:12:00" },
		{ "2026-07-01 03:12", "2026-07-01T01:12:00" },
		{ "2024-02-29", "2024-02-28T23:00:00" },
		{ "2026-12-25T03:12:07.000000001-05:30", "2026-12-25T08:42:07.000000001Z" },
		{ "2026-12-25t03:12:07z", "2026-12-25T03:12:07" },
		{ "2026-12-25 03:12 +0200", "2026-12-25T01:12:00" },
		{ "@1798192800.1234567891", "2026-12-25T10:00:00.123456789Z" },
		{ "4000w", "1970-01-01T00:00:00" },
	};

	use_zone(CENTRAL_EUROPE);
	for (size_t i = 0; i < LENGTH(spellings); i++)
		assert_means(spellings[i][0], NOW, spellings[i][1]);
}

static void a_clock_time_still_to_come_is_yesterdays(void **state UNUSED)
{
	use_zone(CENTRAL_EUROPE);
	assert_means("11:00", NOW, "2026-12-25T10:00");
	assert_means("11:01", NOW, "2026-12-24T10:01");
	assert_means("today 11:01", NOW, "2026-12-25T10:01");
	/* 2026-03-29 08:00 UTC: the day before had another offset. */
	assert_means("12:00", 1774771200 * SECOND, "2026-03-28T11:00");
}

static void a_time_that_the_clocks_skipped_or_repeated_is_explained(void **state UNUSED)
{
	use_zone(CENTRAL_EUROPE);
	assert_refused("2026-03-29 02:30", "did not happen");
	assert_refused("2026-10-25 02:30", "add +02:00 for the first or +01:00 for the second");
	assert_means("2026-10-25 02:30+02:00", NOW, "2026-10-25T00:30");
	assert_means("2026-10-25 03:00", NOW, "2026-10-25T02:00");
	assert_means("2026-03-29 01:59", NOW, "2026-03-29T00:59");
}

static void what_is_not_a_time_is_refused(void **state UNUSED)
{
	static const char *const texts[] = { "",        "5",      "24:00",     "03:60",
					     "03:1",    "03:12:", "03:12:07.", "03:12x",
					     "@",       "@1.",    "@-1",       "yesterday03:12",
					     "03:12+1", "--5m" };

	for (size_t i = 0; i < LENGTH(texts); i++)
		assert_refused(texts[i], "is not a time");
	assert_refused("2026-02-30", "not a day");
	assert_refused("2026-13-01 03:12", "not a day");
	assert_refused("9999-01-01", "out of range");
	assert_refused("@1798192800000000000000", "out of range");
}

static void what_is_written_reads_back_exactly(void **state UNUSED)
{
	use_zone("<+0545>-5:45");
	for (uint64_t seed = 1, step = 0; step < 5000; step++) {
		int64_t time = (int64_t)random_below(&seed, 9000000000) * SECOND;
		int64_t read;

		time += (int64_t)random_below(&seed, SECOND);
		assert_int_equal(time_parse(time_format(time).text, NOW, &read, NULL), 0);
		assert_int_equal(read, time);
		assert_int_equal(time_parse(time_format_local(time, 9).text, NOW, &read, NULL), 0);
		assert_int_equal(read, time);
	}
}

static void a_range_repeats_only_what_differs(void **state UNUSED)
{
	use_zone(CENTRAL_EUROPE);
	assert_string_equal(time_format_range(NOW, NOW + HOUR).text,
			    "2026-12-25 11:00:00 to 12:00:00 CET");
	assert_string_equal(time_format_range(NOW, NOW + SECOND / 2).text,
			    "2026-12-25 11:00:00.000 to 11:00:00.500 CET");
	assert_string_equal(time_format_range(NOW - 100 * DAY, NOW).text,
			    "2026-09-16 12:00:00 CEST to 2026-12-25 11:00:00 CET");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_spelling_is_understood),
		cmocka_unit_test(a_clock_time_still_to_come_is_yesterdays),
		cmocka_unit_test(a_time_that_the_clocks_skipped_or_repeated_is_explained),
		cmocka_unit_test(what_is_not_a_time_is_refused),
		cmocka_unit_test(what_is_written_reads_back_exactly),
		cmocka_unit_test(a_range_repeats_only_what_differs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
