#include "unit/scratch.h"

#include "base/checked_path.h"

static void plant(const char *name, const char *target)
{
	assert_int_equal(symlink(target, name), 0);
}

static void any_path_of_our_own_ends_where_the_kernel_says(void **state)
{
	static const char *const names[] = { "a",    "a",     "b",     ".",    "b/..", "",
					     "file", "up",    "down",  "root", "loop", "nowhere",
					     "none", "slash", "chain", "cwd" };
	unsigned seed = 1;
	int found = 0;

	scratch_write("a/b/file", "", 0);
	scratch_write("a/file", "", 0);
	plant("a/up", "..");
	plant("down", "a/b");
	plant("a/root", *state);
	plant("loop", "a/up/loop");
	plant("a/nowhere", "b/none");
	plant("slash", "a//");
	plant("chain", "slash/root/down/file");
	plant("cwd", "/proc/self/cwd");
	for (int round = 0; round < 20000; round++) {
		AUTO_CHECKED_PATH struct checked_path end = CHECKED_PATH_CLOSED;
		AUTO_BUFFER struct buffer path = { 0 };
		unsigned flags = round % 2 ? CHECKED_PATH_NO_FOLLOW : 0;
		struct stat expected = { 0 };

		buffer_printf(&path, "%s", round % 3 ? "." : (char *)*state);
		for (int left = rand_r(&seed) % 5; left >= 0; left--)
			buffer_printf(&path, "/%s", names[rand_r(&seed) % LENGTH(names)]);

		int code = (flags ? lstat : stat)(path.data, &expected) < 0 ? errno : 0;
		int result = checked_path_open(&end, path.data, flags, "open", NULL);

		assert_int_equal(result < 0 ? errno : end.file < 0 ? ENOENT : 0, code);
		if (code == 0)
			assert_int_equal(end.status.st_ino, expected.st_ino);
		found += code == 0;
	}
	assert_true(found > 1000);
}

static void directories_are_made_but_not_where_a_link_dangles(UNUSED void **state)
{
	AUTO_CHECKED_PATH struct checked_path end = CHECKED_PATH_CLOSED;
	struct stat status;

	umask(0);
	plant("here", ".");
	plant("unmounted", "disk/base");
	assert_int_equal(checked_path_open(&end, "here/a/b/", CHECKED_PATH_MAKE, "make", NULL), 0);
	assert_int_equal(end.status.st_mode, S_IFDIR | 0750);
	assert_int_equal(stat("a", &status), 0);
	assert_int_equal(status.st_mode, S_IFDIR | 0755);
	checked_path_close(&end);
	assert_int_equal(checked_path_open(&end, "unmounted", CHECKED_PATH_MAKE, "make", NULL), -1);
	assert_int_equal(access("disk", F_OK), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(any_path_of_our_own_ends_where_the_kernel_says),
		scratch_test(directories_are_made_but_not_where_a_link_dangles),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
