#include "unit/unit.h"

#include "base/clock.h"
#include "base/steps.h"
#include "base/times.h"

#define CENTRAL_EUROPE "CET-1CEST,M3.5.0,M10.5.0/3"
#define NEW_YEAR (1767225600 * SECOND) /* 2026-01-01 UTC */

/* With changes at midnight, in either direction, and of half an hour. */
static const char *const zones[] = {
	CENTRAL_EUROPE,
	"CST5CDT,M3.2.0/0,M11.1.0/1",
	"<-04>4<-03>,M9.1.6/24,M4.1.6/24",
	"<+1030>-10:30<+11>-11,M10.1.0,M4.1.0",
};

static void use_zone(const char *zone)
{
	setenv("TZ", zone, 1);
	tzset();
}

static int64_t instant(const char *text)
{
	int64_t time;

	assert_int_equal(time_parse(text, NEW_YEAR, &time, NULL), 0);
	return time;
}

static void assert_step(struct steps steps, const char *time, const char *since, int64_t length_ns)
{
	struct time_step step = step_at_time(steps, instant(time));

	assert_int_equal(step.since, instant(since));
	assert_int_equal(step.until - step.since, length_ns);
}

static void a_day_runs_from_midnight_to_midnight(void **state UNUSED)
{
	use_zone(CENTRAL_EUROPE);

	struct steps days = steps_on_clock(DAY, NEW_YEAR);

	assert_step(days, "2026-03-29 23:59", "2026-03-29", 23 * HOUR);
	assert_step(days, "2026-03-30 00:30", "2026-03-30", DAY);
	assert_step(days, "2026-10-25 23:30", "2026-10-25", 25 * HOUR);
	use_zone(zones[1]);
	assert_step(days, "2026-03-08 12:00", "2026-03-08 01:00", 23 * HOUR);
	assert_step(days, "2026-11-01 00:30 CST", "2026-11-01 00:00 CDT", 25 * HOUR);
}

static void a_repeated_hour_is_a_step_of_its_own_or_lengthens_one(void **state UNUSED)
{
	use_zone(CENTRAL_EUROPE);
	assert_step(steps_on_clock(HOUR, 0), "2026-10-25 02:30 CET", "2026-10-25 02:00 CET", HOUR);
	assert_step(steps_on_clock(2 * HOUR, 0), "2026-10-25 02:30 CET", "2026-10-25 02:00 CEST",
		    3 * HOUR);
	assert_step(steps_on_clock(2 * HOUR, 0), "2026-03-29 03:30", "2026-03-29 03:00", HOUR);
}

static void intervals_keep_the_clock_time_of_their_origin(void **state UNUSED)
{
	use_zone(CENTRAL_EUROPE);

	int64_t origin = instant("2026-10-24 09:17");

	assert_step(steps_from(DAY, origin), "2026-10-25 09:00", "2026-10-24 09:17", 25 * HOUR);
	assert_step(steps_from(DAY, origin), "2026-10-26 09:17", "2026-10-26 09:17", DAY);
	assert_step(steps_from(HOUR, origin), "2026-10-25 02:00 CET", "2026-10-25 02:17 CEST",
		    HOUR);
	assert_step(steps_from(90 * MINUTE, origin), "2026-10-25 09:00", "2026-10-25 08:17",
		    90 * MINUTE);
}

static void steps_leave_no_gap_and_lie_on_the_even_ones(void **state UNUSED)
{
	static const int64_t lengths[] = { 7 * MINUTE, HOUR, 90 * MINUTE, 2 * HOUR, 5 * HOUR,
					   6 * HOUR,   DAY,  36 * HOUR,   7 * DAY };

	for (uint64_t seed = 1, round = 0; round < 400; round++) {
		use_zone(zones[round / 100]);

		int64_t length_ns = lengths[random_below(&seed, LENGTH(lengths))];
		int64_t change = next_clock_change(NEW_YEAR + (int64_t)(round % 2) * 180 * DAY,
						   NEW_YEAR + 365 * DAY);
		int64_t since =
			change -
			(int64_t)random_below(&seed, 4 * (uint64_t)length_ns / MINUTE) * MINUTE;
		int64_t until = change + 4 * length_ns;
		struct steps steps =
			(round % 4 < 2 ? steps_on_clock : steps_from)(length_ns, since);
		struct steps even = steps_make_even(steps, since, until);

		assert_int_not_equal(time_zone_offset_ns(change - 1), time_zone_offset_ns(change));
		for (struct time_step step = step_at_time(steps, since); step.until < until;) {
			struct time_step next = step_at_time(steps, step.until);
			int64_t within =
				step.since +
				(int64_t)random_below(&seed, (uint64_t)(step.until - step.since));

			assert_int_equal(step_at_time(steps, within).since, step.since);
			assert_int_equal(step_at_time(steps, step.until - 1).until, step.until);
			assert_int_equal(next.since, step.until);
			assert_int_equal(step_at_time(even, step.until).since, step.until);
			assert_true(llabs(step.until - step.since - length_ns) <= HOUR);
			step = next;
		}
	}
}

static void the_longest_step_and_the_last_time_do_not_overflow(void **state UNUSED)
{
	use_zone(CENTRAL_EUROPE);
	assert_int_equal(step_at_time(steps_on_clock(DAY, 0), INT64_MAX - 1).until, INT64_MAX);
	assert_int_equal(step_at_time(steps_from(INT64_MAX, NEW_YEAR), NEW_YEAR).until, INT64_MAX);
	assert_int_equal(step_at_time(steps_on_clock(INT64_MAX, 0), NEW_YEAR).since, -HOUR);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_day_runs_from_midnight_to_midnight),
		cmocka_unit_test(a_repeated_hour_is_a_step_of_its_own_or_lengthens_one),
		cmocka_unit_test(intervals_keep_the_clock_time_of_their_origin),
		cmocka_unit_test(steps_leave_no_gap_and_lie_on_the_even_ones),
		cmocka_unit_test(the_longest_step_and_the_last_time_do_not_overflow),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
