#include "base/clock.h"
#include "http/query_budget.h"
#include "unit/unit.h"

static void savings_are_spent_at_once_and_stop_growing(void **state UNUSED)
{
	struct query_budget budget = { 0 };

	for (int64_t now = DAY; now <= 2 * DAY; now += DAY) {
		for (int i = 0; i < 11; i++) {
			assert_true(query_budget_begin(&budget, 1, now));
			query_budget_end(&budget, 1, SECOND, now);
		}
		assert_false(query_budget_begin(&budget, 1, now + 4 * SECOND - 1));
	}
	assert_true(query_budget_begin(&budget, 1, 2 * DAY + 4 * SECOND));
	shares_free(&budget.used);
}

static void a_flood_gets_a_quarter_of_a_cpu(void **state UNUSED)
{
	struct query_budget budget = { 0 };
	struct {
		int64_t cpu_ns, ends_at;
	} queries[8] = { 0 };
	int64_t used_ns = 0;
	uint64_t seed = 1;

	for (int64_t now = 0; now < HOUR; now += 100 * MILLISECOND) {
		size_t running = 0;

		for (size_t i = 0; i < LENGTH(queries); i++) {
			if (queries[i].cpu_ns && now >= queries[i].ends_at) {
				query_budget_end(&budget, 1, queries[i].cpu_ns, now);
				used_ns += queries[i].cpu_ns;
				queries[i].cpu_ns = 0;
			} else if (!queries[i].cpu_ns && query_budget_begin(&budget, 1, now)) {
				queries[i].cpu_ns = 1 + (int64_t)random_below(&seed, 3 * SECOND);
				queries[i].ends_at = now + queries[i].cpu_ns;
			}
		}
		for (size_t i = 0; i < LENGTH(queries); i++)
			running += queries[i].cpu_ns != 0;
		assert_true(running <= 2);
		/* The savings, and the two that began just before those ran out. */
		assert_true(used_ns <= now / 4 + (10 + 2 * 3) * SECOND);
	}
	assert_true(used_ns >= HOUR / 4);
	shares_free(&budget.used);
}

static void one_callers_flood_keeps_no_other_waiting(void **state UNUSED)
{
	struct query_budget budget = { 0 };
	int64_t used_ns = 0;

	for (int64_t now = 0; now < HOUR; now += SECOND) {
		for (; query_budget_begin(&budget, 1, now); used_ns += 20 * SECOND)
			query_budget_end(&budget, 1, 20 * SECOND, now);
		if (now % MINUTE == 0) {
			assert_true(query_budget_begin(&budget, 2, now));
			query_budget_end(&budget, 2, 5 * SECOND, now);
			used_ns += 5 * SECOND;
		}
		/* The savings, and one query of each caller. */
		assert_true(used_ns <= now / 4 + (10 + 20 + 5) * SECOND);
	}
	shares_free(&budget.used);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(savings_are_spent_at_once_and_stop_growing),
		cmocka_unit_test(a_flood_gets_a_quarter_of_a_cpu),
		cmocka_unit_test(one_callers_flood_keeps_no_other_waiting),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
