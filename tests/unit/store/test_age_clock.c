#include "unit/unit.h"

#include "store/age_clock.h"

#define BOOTED (20000 * DAY)
#define MAX_AGE (7 * DAY)

static void a_jump_ahead_is_believed_after_max_age(UNUSED void **state)
{
	struct age_clock clock = { 0 };

	assert_int_equal(age_clock_lead(&clock, BOOTED, HOUR, MAX_AGE), 0);
	assert_int_equal(age_clock_lead(&clock, BOOTED + 30 * DAY, DAY, MAX_AGE), 30 * DAY);
	assert_int_equal(age_clock_lead(&clock, BOOTED + 30 * DAY, 8 * DAY, MAX_AGE), 30 * DAY);
	assert_int_equal(age_clock_lead(&clock, BOOTED + 30 * DAY, 9 * DAY, MAX_AGE), 0);
}

static void a_jump_back_undoes_one_ahead_and_never_ages_anything(UNUSED void **state)
{
	struct age_clock clock = { 0 };

	age_clock_lead(&clock, BOOTED, HOUR, MAX_AGE);
	age_clock_lead(&clock, BOOTED + 30 * DAY, 2 * HOUR, MAX_AGE);
	assert_int_equal(age_clock_lead(&clock, BOOTED + DAY, 3 * HOUR, MAX_AGE), DAY);
	assert_int_equal(age_clock_lead(&clock, BOOTED - DAY, 4 * HOUR, MAX_AGE), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_jump_ahead_is_believed_after_max_age),
		cmocka_unit_test(a_jump_back_undoes_one_ahead_and_never_ages_anything),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
