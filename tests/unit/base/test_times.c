#include "unit/unit.h"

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

static void what_programs_print_is_understood(void **state UNUSED)
{
	static const char *const texts[] = {
		"Sat Dec  5 03:12:07 CET 2026",        /* date */
		"Sat Dec  5 03:12:07 AM CET 2026",     /* in en_US */
		"Sat 05 Dec 2026 03:12:07 AM CET",     /* its %c */
		"Sat  5 Dec 03:12:07 CET 2026",        /* in en_GB */
		"Sat Dec  5 06:12:07 +04 2026",        /* in Dubai */
		"Sat Dec  5 07:57:07 +0545 2026",      /* in Kathmandu */
		"Sat, 05 Dec 2026 02:12:07 +0000",     /* date -R */
		"2026-12-05T02:12:07,000000000+00:00", /* date -Ins */
		"Sat, 05 Dec 2026 02:12:07 GMT",       /* HTTP */
		"Sat 2026-12-05 03:12:07 CET",         /* systemctl status */
		"Sat 2026-12-05 02:12:07 UTC; 3 weeks 4 days ago",
		"Dec  5 03:12:07", /* syslog */
		"2026-12-05T03:12:07.000000+01:00",
		"Dec 05 03:12:07.000000", /* journalctl */
		"2026-12-05T03:12:07+0100",
		"1796436727.000000",
		"\"1796436727000000\",",
		"[05/Dec/2026:03:12:07 +0100]", /* nginx */
		"2026/12/05 03:12:07",
		"[Sat Dec 05 03:12:07.000000 2026]",         /* Apache, dmesg -T */
		"Sat Dec 5 03:12:07 2026 +0100",             /* git */
		"2026-12-05 03:12:07,000",                   /* Python, log4j */
		"2026-12-05 02:12:07.000 UTC",               /* PostgreSQL */
		"05 Dec 2026 03:12:07.000",                  /* Redis */
		"05-Dec-2026 03:12:07.000",                  /* Tomcat */
		"05/Dec/2026 03:12:07",                      /* Flask */
		"2026-12-05 03:12:07 +0100 CET m=+0.000012", /* Go */
		"2026-12-05 06:12:07 +0400 +04",
		"E1205 03:12:07.000000",        /* klog */
		"Dec 5, 2026 @ 03:12:07.000",   /* Kibana */
		"Dec 05, 2026 3:12:07\u202fAM", /* java.util.logging */
		"Sat Dec 05 2026 03:12:07 GMT+0100 (Central European Standard Time)",
		"December 5, 2026 at 3:12:07 AM GMT+1",
		"5.12.2026, 03:12:07",
		"20261205T021207Z",
		"1796436727",
		"1796436727000",
		"@1796436727000",
		"1796436727000000000",
		" \t2026-12-05\u00a003:12:07 \r\n",
	};

	use_zone(CENTRAL_EUROPE);
	for (size_t i = 0; i < LENGTH(texts); i++)
		assert_means(texts[i], NOW, "2026-12-05T02:12:07.000000000Z");
	assert_means("03:12:07,123", NOW, "2026-12-25T02:12:07.123000000Z");
	assert_means("1796436727123.5", NOW, "2026-12-05T02:12:07.123500000Z");
}

static void twelve_hour_clocks_are_understood(void **state UNUSED)
{
	use_zone("UTC0");
	assert_means("3pm", NOW, "2026-12-24T15:00:00");
	assert_means("3:12am", NOW, "2026-12-25T03:12:00");
	assert_means("12am", NOW, "2026-12-25T00:00:00");
	assert_means("12:30 p.m.", NOW, "2026-12-24T12:30:00");
	assert_means("Yesterday at 3 AM", NOW, "2026-12-24T03:00:00");
	assert_means("3am yesterday", NOW, "2026-12-24T03:00:00");
	assert_means("3pm today", NOW, "2026-12-25T15:00:00");
	assert_refused("13pm", "is not a time");
	assert_refused("0am", "is not a time");
}

static void grafana_counts_by_the_calendar(void **state UNUSED)
{
	use_zone(CENTRAL_EUROPE);
	assert_means("now-1h", NOW, "2026-12-25T09:00:00");
	assert_means("now - 1m", NOW, "2026-12-25T09:59:00");
	assert_means("now-1h-30m+5s", NOW, "2026-12-25T08:30:05");
	assert_means("now-1M", NOW, "2026-11-25T10:00:00");
	assert_means("now-1M", NOW + 6 * DAY, "2026-11-30T10:00:00");
	assert_means("now-90d", NOW, "2026-09-26T09:00:00");
	assert_means("now-2w", NOW, "2026-12-11T10:00:00");
	assert_means("now-1d/d", NOW + 1, "2026-12-23T23:00:00.000000000Z");
	assert_means("now/y", NOW, "2025-12-31T23:00:00");
	assert_refused("now/w", "is not a time");
	assert_refused("now-1", "is not a time");
	assert_refused("now-9999999y", "out of range");
}

static void a_zone_s_name_is_never_guessed_at(void **state UNUSED)
{
	use_zone(CENTRAL_EUROPE);
	assert_means("Sun 2026-10-25 02:30:00 CEST", NOW, "2026-10-25T00:30");
	assert_means("Sun 2026-10-25 02:30:00 CET", NOW, "2026-10-25T01:30");
	assert_means("2026-07-01 03:12 EDT", NOW, "2026-07-01T07:12");
	assert_refused("2026-07-01 03:12 CET", "not a time that CET had here");
	assert_refused("03:12 CST", "has the zone CST");
	assert_refused("03:12 IST", "put its offset");
	use_zone("CST-8");
	assert_means("03:12 CST", NOW, "2026-12-24T19:12");
	assert_means("2026-07-01 03:12 CET", NOW, "2026-07-01T02:12");
}

static void a_day_is_never_guessed_at(void **state UNUSED)
{
	use_zone("UTC0");
	assert_means("Dec 31 23:59:59", NOW + 8 * DAY, "2026-12-31T23:59:59");
	assert_means("Jan  2 03:12:07", NOW, "2027-01-02T03:12:07");
	assert_means("Jun 1", NOW, "2026-06-01T00:00:00");
	assert_means("12/25/2026, 3:12:07 AM", NOW, "2026-12-25T03:12:07");
	assert_means("25/12/2026 03:12", NOW, "2026-12-25T03:12:00");
	assert_refused("12/5/2026, 3:12:07 AM", "the day or the month");
	assert_refused("Mon Dec  5 03:12:07", "wrong weekday for 2026-12-05");
	assert_refused("2026122503", "is not a time");
	assert_refused("20261225031207", "is not a time");
}

static void assert_range(const char *since_text, const char *until_text, const char *since_utc,
			 const char *until_utc)
{
	struct hc_error error;
	int64_t since;
	int64_t until;

	assert_done(time_parse_range((struct typed_range){ since_text, until_text, "" }, NOW,
				     &since, &until, &error) == 0,
		    error);
	assert_contains(time_format(since).text, since_utc);
	assert_contains(time_format(until).text, until_utc);
}

static void an_end_with_no_day_takes_it_from_the_other(void **state UNUSED)
{
	use_zone(CENTRAL_EUROPE);
	assert_range("yesterday 00:05", "00:10", "12-23T23:05", "12-23T23:10");
	assert_range("2026-12-01 23:50", "12:10am", "12-01T22:50", "12-01T23:10");
	assert_range("10:55", "11:05", "12-25T09:55", "12-25T10:05");
	assert_range("2026-12-01 03:00", "03:00", "12-01T02:00", "12-02T02:00");
	assert_range("2026-12-02 00:30", "23:45 UTC", "12-01T23:30", "12-01T23:45");
	assert_range("03:00", "2026-12-01 04:00", "12-01T02:00", "12-01T03:00");
	assert_range("now-1d/d", "now-1d/d", "12-23T23:00", "12-24T23:00");
	assert_range("2026-10-25 02:00 CEST", "02:30", "10-25T00:00", "10-25T00:30");
	assert_range("2026-10-25 02:45 CEST", "02:30", "10-25T00:45", "10-25T01:30");
	assert_range("2026-10-24 22:00", "02:30 CET", "10-24T20:00", "10-25T01:30");
	assert_range("2026-03-29 04:00", "02:30", "03-29T02:00", "03-30T00:30");
}

/* The C library writes each format here, and is the judge of what it means. */
static void what_strftime_writes_reads_back(void **state UNUSED)
{
	static const char *const layouts[] = {
		"%a %b %e %T %Z %Y",
		"%a %b %e %r %Z %Y",
		"%a %F %T %Z",
		"%d/%b/%Y:%T %z",
		"%a, %d %b %Y %T %z",
		"%b %e %T %Z",
		"%A, %B %d, %Y %l:%M:%S%P %Z",
		"%s",
	};
	static const char *const zones[] = { CENTRAL_EUROPE, "CST6CDT,M3.2.0,M11.1.0",
					     "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0" };

	for (uint64_t seed = 1, step = 0; step < 6000; step++) {
		time_t second = NOW / SECOND - (time_t)random_below(&seed, 300 * DAY / SECOND);
		struct hc_error error;
		char text[80];
		int64_t read;

		use_zone(zones[step / 2000]);
		strftime(text, sizeof(text), layouts[step % LENGTH(layouts)], localtime(&second));
		assert_done(time_parse(text, NOW, &read, &error) == 0, error);
		assert_int_equal(read, second * SECOND);
	}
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
		cmocka_unit_test(what_programs_print_is_understood),
		cmocka_unit_test(twelve_hour_clocks_are_understood),
		cmocka_unit_test(grafana_counts_by_the_calendar),
		cmocka_unit_test(a_zone_s_name_is_never_guessed_at),
		cmocka_unit_test(a_day_is_never_guessed_at),
		cmocka_unit_test(an_end_with_no_day_takes_it_from_the_other),
		cmocka_unit_test(what_strftime_writes_reads_back),
		cmocka_unit_test(a_clock_time_still_to_come_is_yesterdays),
		cmocka_unit_test(a_time_that_the_clocks_skipped_or_repeated_is_explained),
		cmocka_unit_test(what_is_not_a_time_is_refused),
		cmocka_unit_test(what_is_written_reads_back_exactly),
		cmocka_unit_test(a_range_repeats_only_what_differs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
