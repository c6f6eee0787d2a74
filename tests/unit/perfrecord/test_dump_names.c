#include "base/clock.h"
#include "perfrecord/dump_names.h"
#include "scratch.h"

/* 2026-12-25 03:12:07.99 UTC */
#define NOW (1798168327 * SECOND + 990 * MILLISECOND)

static void expect_name(int64_t now, int64_t *latest, const char *expected)
{
	AUTO_BUFFER struct buffer name = { 0 };
	struct hc_error error;

	scratch_write("out", "new", 3);
	assert_done(dump_rename(AT_FDCWD, "out", now, latest, &name, &error) == 0, error);
	assert_string_equal(buffer_text(&name), expected);
	assert_int_equal(access(expected, F_OK), 0);
}

static void a_name_is_never_used_twice(UNUSED void **state)
{
	int64_t latest = 0;

	scratch_write("out.2026122503120800", "old", 3);
	expect_name(NOW, &latest, "out.2026122503120799");
	unlink("out.2026122503120799");
	expect_name(NOW, &latest, "out.2026122503120801");
}

static void names_follow_a_clock_that_is_set_back(UNUSED void **state)
{
	int64_t latest = NOW + HOUR;

	expect_name(NOW, &latest, "out.2026122503120799");
}

static void write_at(const char *path, time_t seconds)
{
	scratch_write(path, "", 0);
	utimensat(AT_FDCWD, path, (struct timespec[]){ { seconds, 0 }, { seconds, 0 } }, 0);
}

static void the_oldest_go_first_and_never_the_newest(UNUSED void **state)
{
	struct hc_error error;

	write_at("in/out.2026102502590000", 200);
	write_at("in/out.2026102502010000", 300);
	write_at("in/out.2026102502020000", 100);
	write_at("in/out.old", 1);

	AUTO_CLOSE int directory = open("in", O_PATH | O_CLOEXEC);

	assert_done(dump_prune(directory, "in/out", "in/out.2026102502020000", 2, &error) == 0,
		    error);
	assert_int_equal(access("in/out.2026102502590000", F_OK), -1);
	assert_int_equal(access("in/out.2026102502010000", F_OK), 0);
	assert_int_equal(access("in/out.2026102502020000", F_OK), 0);
	assert_int_equal(access("in/out.old", F_OK), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_name_is_never_used_twice),
		scratch_test(names_follow_a_clock_that_is_set_back),
		scratch_test(the_oldest_go_first_and_never_the_newest),
	};

	setenv("TZ", "UTC", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
