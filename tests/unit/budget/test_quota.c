#include "unit/unit.h"

#include "base/clock.h"
#include "budget/quota.h"

/* What each of `greedy` services gets in 100 s, beside service 1, which asks for 20 a second. */
static uint64_t granted_to_each(uint64_t greedy)
{
	CLEANUP(quota_free) struct quota quota = quota_make(1000, 2000, 4);
	uint64_t granted = 0;

	for (uint64_t now = 0; now < 100 * SECOND; now += 50 * MILLISECOND) {
		quota_advance(&quota, now);
		for (uint64_t service = 2; service < 2 + greedy; service++)
			for (; quota_allows(&quota, service, 1); granted += 10)
				quota_charge(&quota, service, 10);
		assert_true(quota_allows(&quota, 1, 1));
		quota_charge(&quota, 1, 1);
	}
	return granted / greedy;
}

static void a_service_gets_its_rate_until_the_host_has_to_share(void **state UNUSED)
{
	assert_in_range(granted_to_each(1), 100000, 102100);
	assert_in_range(granted_to_each(3), 100000, 102100);
	assert_in_range(granted_to_each(10), 39000, 41500);
}

static void what_matters_least_is_refused_first(void **state UNUSED)
{
	CLEANUP(quota_free) struct quota quota = quota_make(1000, 2000, 4);

	quota_charge(&quota, 7, 600);
	assert_false(quota_allows(&quota, 7, 0.25));
	assert_true(quota_allows(&quota, 7, 1));
	assert_true(quota_allows(&quota, 8, 0.25));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_service_gets_its_rate_until_the_host_has_to_share),
		cmocka_unit_test(what_matters_least_is_refused_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
