#include "unit/unit.h"

#include "budget/cpu_budget.h"

enum {
	TENANT = 5,
	NEIGHBOUR,
	SECONDS = 180
};

/* The tenant would take a whole CPU, in jobs of 10 ms. The neighbour and upkeep take 0.5% each. */
static void no_minute_goes_over_and_the_neighbour_is_never_refused(void **state UNUSED)
{
	CLEANUP(cpu_budget_free) struct cpu_budget budget;
	uint64_t used_ns[SECONDS + 1] = { 0 };

	cpu_budget_begin(&budget, 0.05, 0, 0);
	for (int second = 1; second <= SECONDS; second++) {
		used_ns[second] = used_ns[second - 1] + 10 * MILLISECOND;
		for (int job = 0; job < 100 && cpu_budget_allows(&budget, TENANT); job++) {
			cpu_budget_charge(&budget, TENANT, 10 * MILLISECOND);
			used_ns[second] += 10 * MILLISECOND;
		}
		assert_true(cpu_budget_allows(&budget, NEIGHBOUR));
		cpu_budget_charge(&budget, NEIGHBOUR, 5 * MILLISECOND);
		cpu_budget_review(&budget, second * SECOND, used_ns[second]);
	}
	for (int second = 60; second <= SECONDS; second++)
		assert_in_range(used_ns[second] - used_ns[second - 60], 2 * SECOND, 3 * SECOND);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_minute_goes_over_and_the_neighbour_is_never_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
