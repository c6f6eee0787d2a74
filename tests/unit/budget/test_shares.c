#include "unit/unit.h"

#include "budget/shares.h"

#define SHARES(name, limit) CLEANUP(shares_free) struct shares name = { .bound = (limit) }

static bool add_if_allowed(struct shares *shares, uint64_t service, uint64_t amount)
{
	bool is_allowed = shares_allow(shares, service, amount);

	if (is_allowed)
		shares_add(shares, service, amount);
	return is_allowed;
}

static void a_service_alone_may_use_the_whole_bound(void **state UNUSED)
{
	SHARES(shares, 100);

	assert_true(add_if_allowed(&shares, 7, 100));
	assert_false(add_if_allowed(&shares, 7, 1));
	assert_int_equal(shares_used(&shares, 7), 100);
}

static void what_one_leaves_goes_to_the_others(void **state UNUSED)
{
	SHARES(shares, 100);

	shares_add(&shares, 1, 100);
	assert_true(add_if_allowed(&shares, 2, 10));
	assert_true(shares_allow(&shares, 3, 45));
	assert_false(shares_allow(&shares, 3, 46));
	assert_false(shares_allow(&shares, 1, 0));
	assert_int_equal(shares_heaviest(&shares).service, 1);
	shares_remove(&shares, 1, 10);
	assert_true(shares_allow(&shares, 1, 0));
}

static void services_beyond_the_limit_are_counted_together(void **state UNUSED)
{
	SHARES(shares, 10);

	for (uint64_t service = 1; service <= SHARES_LIMIT + 5; service++)
		shares_add(&shares, service, 2);
	assert_int_equal(shares.services.count, SHARES_LIMIT);
	assert_int_equal(shares_used(&shares, SHARES_LIMIT + 1), 10);
	for (uint64_t service = 1; service <= SHARES_LIMIT + 5; service++)
		shares_remove(&shares, service, 2);
	assert_int_equal(shares.total, 0);
}

/* Demands of 1, 5, 400 and 9,000 a step share a rate of 100. */
static void a_rate_is_shared_max_min(void **state UNUSED)
{
	static const uint64_t demands[] = { 1, 5, 400, 9000 };
	static const uint64_t fair[] = { 1, 5, 47, 47 };
	uint64_t granted[LENGTH(demands)] = { 0 };
	SHARES(shares, 200);

	for (int step = 0; step < 200; step++) {
		for (size_t i = LENGTH(demands); i-- > 0;)
			for (uint64_t asked = 0; asked < demands[i]; asked++)
				granted[i] += add_if_allowed(&shares, i + 1, 1);
		shares_drain(&shares, 100);
	}
	for (size_t i = 0; i < LENGTH(demands); i++)
		assert_in_range(granted[i], 200 * fair[i], 200 * fair[i] + (i < 2 ? 0 : 200));
}

static void any_use_adds_up_and_spares_the_light(void **state UNUSED)
{
	enum {
		SERVICES = 9
	};
	uint64_t seed = 15;
	SHARES(shares, 900);

	for (int step = 0; step < 20000; step++) {
		uint64_t service = random_below(&seed, SERVICES);
		uint64_t amount = random_below(&seed, 40 * service + 2);
		uint64_t expected = shares.total;
		uint64_t sum = 0;

		if (step % 3 == 0) {
			expected += amount;
			shares_add(&shares, service, amount);
		} else if (step % 7 == 0) {
			expected -= MIN(amount, expected);
			shares_drain(&shares, amount);
		} else if (step % 3 == 1) {
			amount = MIN(amount, shares_used(&shares, service));
			expected -= amount;
			shares_remove(&shares, service, amount);
		}
		for (service = 0; service < SERVICES; service++) {
			sum += shares_used(&shares, service);
			if (shares_used(&shares, service) <= shares.bound / SERVICES)
				assert_true(shares_allow(&shares, service, 0));
		}
		assert_int_equal(sum, expected);
		assert_int_equal(shares.total, expected);
		assert_int_equal(shares_allow(&shares, shares_heaviest(&shares).service, 0),
				 sum <= shares.bound);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_service_alone_may_use_the_whole_bound),
		cmocka_unit_test(what_one_leaves_goes_to_the_others),
		cmocka_unit_test(services_beyond_the_limit_are_counted_together),
		cmocka_unit_test(a_rate_is_shared_max_min),
		cmocka_unit_test(any_use_adds_up_and_spares_the_light),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
