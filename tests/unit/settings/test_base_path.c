#include "settings/base_path.h"
#include "unit/scratch.h"

static void assert_base(const char *config_text, const char *expected)
{
	struct hc_error error;
	char base[PATH_MAX];

	scratch_write_text("config", config_text);
	assert_done(base_locate("config", NULL, base, &error) == 0, error);
	assert_string_equal(base, expected);
}

static void the_base_is_found_in_a_broken_config(void **state UNUSED)
{
	assert_base("[history\nmax-size\n[daemon]\nbase = /b\n???", "/b");
	assert_base("[history]\nmax-size 1G", DEFAULT_BASE);
}

static void a_fault_that_may_hide_the_base_is_an_error(void **state UNUSED)
{
	struct hc_error error;
	char base[PATH_MAX];

	scratch_write_text("config", "[daemon]\nbase: /b");
	assert_int_equal(base_locate("config", NULL, base, &error), -1);
	assert_contains(error.message, "/config:2: base: expected '='");
}

static void the_option_beats_the_config(void **state)
{
	struct hc_error error;
	char base[PATH_MAX];

	assert_done(base_locate("missing", "here", base, &error) == 0, error);
	assert_memory_equal(base, *state, strlen(*state));
	assert_string_equal(base + strlen(*state), "/here");
}

static void perfs_lookup_reads_the_home_directory_and_has_no_default(void **state)
{
	const struct place place = { .as_perf = true };
	struct hc_error error;
	char base[PATH_MAX];

	setenv("PERF_CONFIG_NOSYSTEM", "1", 1);
	unsetenv("PERF_CONFIG_NOGLOBAL");
	setenv("HOME", *state, 1);
	scratch_write_text(".perfconfig", "[daemon]\nbase = /b");
	assert_done(place_find_base(&place, base, &error) == 0, error);
	assert_string_equal(base, "/b");

	scratch_write_text(".perfconfig", "[report]");
	assert_int_equal(place_find_base(&place, base, &error), -1);
	assert_string_equal(error.message, "base not defined");

	setenv("PERF_CONFIG_NOGLOBAL", "1", 1);
	assert_int_equal(place_find_base(&place, base, &error), -1);
	assert_string_equal(error.message, "config not found");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(the_base_is_found_in_a_broken_config),
		scratch_test(a_fault_that_may_hide_the_base_is_an_error),
		scratch_test(the_option_beats_the_config),
		scratch_test(perfs_lookup_reads_the_home_directory_and_has_no_default),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
