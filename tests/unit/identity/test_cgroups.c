#include "identity/cgroups.h"
#include "unit.h"

#define cgroups_test(test) cmocka_unit_test_setup_teardown(test, make_cgroups, free_cgroups)

static int make_cgroups(void **table)
{
	*table = hc_cgroups_new(NULL);
	return 0;
}

static int free_cgroups(void **table)
{
	hc_cgroups_free(*table);
	return 0;
}

static void announce(struct hc_cgroups *cgroups, uint64_t id, const char *path, uint64_t time)
{
	struct hc_record record = { .kind = HC_RECORD_CGROUP,
				    .time = time,
				    .cgroup = { id, path } };

	assert_int_equal(hc_cgroups_apply(cgroups, &record, NULL), 0);
}

static void a_removed_cgroup_is_known_until_the_horizon_passes(void **state)
{
	announce(*state, 5, "/job", 100);
	announce(*state, 6, "/job", 250);
	cgroups_finish_walk(*state, 200, 300);

	cgroups_collect(*state, 300);
	assert_string_equal(hc_cgroups_path(*state, 5), "/job");
	cgroups_collect(*state, 301);
	assert_null(hc_cgroups_path(*state, 5));
	assert_string_equal(hc_cgroups_path(*state, 6), "/job");
}

static void a_record_without_a_path_asks_for_a_walk(void **state)
{
	announce(*state, 5, "//enomem", 100);
	assert_null(hc_cgroups_path(*state, 5));
	cgroups_finish_walk(*state, 50, 150);
	assert_true(cgroups_want_walk(*state));

	cgroups_observe(*state, 5, "/found", 210, NULL);
	cgroups_finish_walk(*state, 200, 300);
	assert_false(cgroups_want_walk(*state));
	announce(*state, 5, "//enomem", 400);
	assert_string_equal(hc_cgroups_path(*state, 5), "/found");
}

static void a_rename_is_followed_and_a_late_record_does_not_undo_it(void **state)
{
	cgroups_observe(*state, 5, "/old", 150, NULL);
	cgroups_observe(*state, 5, "/new", 200, NULL);
	announce(*state, 5, "/old", 100);
	assert_string_equal(hc_cgroups_path(*state, 5), "/new");
}

static void churn_asks_for_a_walk_and_a_stuck_horizon_costs_evictions(void **state)
{
	struct hc_cgroups *cgroups = *state;

	for (uint64_t id = 1; id <= REMOVED_CGROUP_LIMIT + 1; id++)
		announce(cgroups, id, "/brief", 100);
	assert_true(cgroups_want_walk(cgroups));
	cgroups_finish_walk(cgroups, 200, 300);
	cgroups_collect(cgroups, 0);
	assert_int_equal(cgroups->evictions, REMOVED_CGROUP_LIMIT + 1);
	assert_int_equal(cgroups->by_key.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cgroups_test(a_removed_cgroup_is_known_until_the_horizon_passes),
		cgroups_test(a_record_without_a_path_asks_for_a_walk),
		cgroups_test(a_rename_is_followed_and_a_late_record_does_not_undo_it),
		cgroups_test(churn_asks_for_a_walk_and_a_stuck_horizon_costs_evictions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
