#include "unit/unit.h"

#include "base/buffer.h"
#include "scan/selectors.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

/* `expected` has the patterns between bars, and each that is only implied in parentheses. */
static void assert_means(enum selector selector, const char *text, const char *expected)
{
	struct selectors selectors = { 0 };
	struct selection selection = { 0 };
	const struct patterns *patterns = selection_patterns(&selection, selector);
	AUTO_BUFFER struct buffer found = { 0 };
	struct hc_error error;

	assert_done(selectors_add(&selectors, &selection, selector, text, &error) == 0, error);
	for (size_t i = 0; i < patterns->count; i++)
		buffer_printf(&found, selection.implied[selector][i] ? "%s(%s)" : "%s%s",
			      i ? "|" : "", patterns->items[i]);
	assert_string_equal(buffer_text(&found), expected);
}

static void assert_refused(enum selector selector, const char *text, const char *reason)
{
	struct selectors selectors = { 0 };
	struct hc_error error;

	assert_int_equal(
		selectors_add(&selectors, &(struct selection){ 0 }, selector, text, &error), -1);
	assert_contains(error.message, reason);
}

static void a_name_stands_for_itself_and_for_what_it_likely_means(void **state UNUSED)
{
	assert_means(SELECTOR_COMM, "exactly-15-long", "exactly-15-long");
	assert_means(SELECTOR_COMM, "exactly-15-longer", "exactly-15-longer|(exactly-15-long)");
	assert_means(SELECTOR_COMM, "exactly-*-longer", "exactly-*-longer");
	assert_means(SELECTOR_COMM, "a, b", "a|b|(a, b)");
	assert_means(SELECTOR_COMM, "", "");
	assert_means(SELECTOR_UNIT, "php8.2-fpm", "php8.2-fpm|(php8.2-fpm.service)");
	assert_means(SELECTOR_UNIT, "web*", "web*");
	assert_means(SELECTOR_POD, "pod/api-0", "pod/api-0|(api-0)");
	assert_means(SELECTOR_CONTAINER, "/api", "/api|(api)");
	assert_means(SELECTOR_CONTAINER, "cri-o://" ID, "cri-o://" ID "|(" ID ")");
}

static void a_cgroup_has_one_meaning(void **state UNUSED)
{
	assert_means(SELECTOR_CGROUP, "/sys/fs/cgroup", "/");
	assert_means(SELECTOR_CGROUP, "0::/", "/");
	assert_means(SELECTOR_CGROUP, "/sys/fs/cgroup/system.slice/a:b:/c", "/system.slice/a:b:/c");
	assert_means(SELECTOR_CGROUP, "/sys/fs/cgroup/perf_event/a", "/a");
	assert_means(SELECTOR_CGROUP, "/sys/fs/cgroup/memory-hogs/a", "/memory-hogs/a");
	assert_means(SELECTOR_CGROUP, "/sys/fs/cgroups/a", "/sys/fs/cgroups/a");
	assert_means(SELECTOR_CGROUP, "/a,b", "/a,b");
	assert_means(SELECTOR_CGROUP, "/a, /b", "/a|/b");
}

static void nothing_and_too_much_are_refused(void **state UNUSED)
{
	AUTO_BUFFER struct buffer many = { 0 };
	AUTO_BUFFER struct buffer long_one = { 0 };

	for (int i = 0; i <= MOST_CHOICES; i++)
		buffer_printf(&many, "%d,", i);
	buffer_printf(&long_one, "%0*d,a", SELECTOR_TEXT_SIZE, 1);
	assert_refused(SELECTOR_CGROUP, " \n", "empty");
	assert_refused(SELECTOR_UNIT, ",", "empty");
	assert_refused(SELECTOR_PID, "1,,2", "not an id");
	assert_refused(SELECTOR_PID, buffer_text(&many), "too many");
	assert_refused(SELECTOR_HOST, buffer_text(&many), "too many");
	assert_refused(SELECTOR_UNIT, buffer_text(&long_one), "too many");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_stands_for_itself_and_for_what_it_likely_means),
		cmocka_unit_test(a_cgroup_has_one_meaning),
		cmocka_unit_test(nothing_and_too_much_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
