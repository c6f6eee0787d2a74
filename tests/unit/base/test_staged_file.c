#include "unit/scratch.h"

#include "base/staged_file.h"

static void assert_holds(const char *name, const char *text)
{
	AUTO_BUFFER struct buffer contents = { 0 };

	assert_int_equal(own_file_read(AT_FDCWD, name, 100, &contents, NULL), 0);
	assert_string_equal(contents.data, text);
}

static void a_file_that_is_not_committed_changes_nothing(UNUSED void **state)
{
	scratch_write("file", "old", 3);

	struct staged_file file = staged_file_create(AT_FDCWD, "staged");

	assert_int_equal(file_write(file.descriptor, "new", 3), 0);
	assert_int_equal(staged_file_commit(&file, "file/below", SYNC_DATA), -1);
	staged_file_close(&file);
	assert_int_equal(errno, ENOTDIR);
	assert_holds("file", "old");
	assert_int_equal(access("staged", F_OK), -1);
}

static void links_under_both_names_are_replaced_and_not_followed(UNUSED void **state)
{
	AUTO_CLOSE int directory = open(".", O_RDONLY | O_CLOEXEC);

	scratch_write("other", "old", 3);
	assert_int_equal(symlink("other", "staged") | symlink("other", "file"), 0);
	assert_int_equal(file_replace(directory, "staged", "file",
				      &(struct buffer){ .data = (char[]){ "new" }, .size = 3 },
				      SYNC_NAME),
			 0);
	assert_holds("file", "new");
	assert_holds("other", "old");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_file_that_is_not_committed_changes_nothing),
		scratch_test(links_under_both_names_are_replaced_and_not_followed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
