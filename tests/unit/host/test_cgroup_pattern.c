#include "unit/unit.h"

#include "host/cgroup_pattern.h"

static void a_path_matches_itself_and_what_is_below(void **state UNUSED)
{
	assert_true(cgroup_pattern_matches("/", "/"));
	assert_true(cgroup_pattern_matches("/", "/a/b"));
	assert_true(cgroup_pattern_matches("a/", "/a"));
	assert_true(cgroup_pattern_matches("/a", "/a/b/c"));
	assert_false(cgroup_pattern_matches("/a", "/ab"));
	assert_false(cgroup_pattern_matches("/a/b", "/a"));
	assert_false(cgroup_pattern_matches("/b", "/a/b"));
}

static void a_star_stays_within_one_component(void **state UNUSED)
{
	assert_true(cgroup_pattern_matches("/pods/*/web-*", "/pods/a/web-1/leaf"));
	assert_false(cgroup_pattern_matches("/pods/*/web-*", "/pods/a/b/web-1"));
	assert_false(cgroup_pattern_matches("/pods/*", "/pods"));
	assert_false(cgroup_pattern_matches("/*", "/"));
}

static void brackets_match_literally_first_and_a_backslash_is_ordinary(void **state UNUSED)
{
	assert_true(cgroup_pattern_matches("/job[1]", "/job[1]/step"));
	assert_true(cgroup_pattern_matches("/job[1]", "/job1"));
	assert_true(cgroup_pattern_matches("/a\\x2d*.slice", "/a\\x2db.slice"));
	assert_false(cgroup_pattern_matches("/a\\x2d*.slice", "/ax2db.slice"));
}

static void a_pattern_reaches_what_is_above_its_matches_too(void **state UNUSED)
{
	assert_true(cgroup_pattern_reaches("/a/*/web", "/a/x"));
	assert_true(cgroup_pattern_reaches("a/*/web/", "/a/x/web/leaf"));
	assert_false(cgroup_pattern_reaches("/a/*/web", "/b/x"));
	assert_false(cgroup_pattern_reaches("/a/*/web", "/a/x/db"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_path_matches_itself_and_what_is_below),
		cmocka_unit_test(a_star_stays_within_one_component),
		cmocka_unit_test(a_pattern_reaches_what_is_above_its_matches_too),
		cmocka_unit_test(brackets_match_literally_first_and_a_backslash_is_ordinary),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
