#include <signal.h>

#include "base/clock.h"
#include "daemon/file_watch.h"
#include "unit/scratch.h"

/* Whether two looks, a second apart by the watch's clock, find a change. */
static bool notices(struct file_watch *watch)
{
	file_watch_changed(watch, watch->next_check + SECOND);
	return file_watch_changed(watch, watch->next_check + SECOND);
}

static void a_link_swapped_higher_up_is_a_change(void **state UNUSED)
{
	struct file_watch watch = { .path = "data/config" };

	assert_int_equal(mkdir("one", 0700) | mkdir("two", 0700) | symlink("one", "data"), 0);
	scratch_write_text("one/config", "a");
	scratch_write_text("two/config", "b");
	file_watch_reset(&watch);
	assert_false(notices(&watch));
	assert_int_equal(symlink("two", "next"), 0);
	assert_int_equal(rename("next", "data"), 0);
	assert_true(notices(&watch));
	file_watch_reset(&watch);
	assert_false(notices(&watch));
}

static void a_file_is_left_alone_until_its_writer_closes_it(void **state UNUSED)
{
	struct file_watch watch = { .path = "config" };

	file_watch_reset(&watch);

	int file = open("config", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	assert_int_equal(file_write(file, "half", 4), 0);
	assert_false(notices(&watch));
	close(file);
	assert_true(notices(&watch));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_link_swapped_higher_up_is_a_change),
		scratch_test(a_file_is_left_alone_until_its_writer_closes_it),
	};

	signal(SIGIO, SIG_IGN);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
