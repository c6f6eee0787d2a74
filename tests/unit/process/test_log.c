#include "process/log.h"
#include "unit/scratch.h"

static void a_log_is_appended_to_and_bounded(void **state UNUSED)
{
	AUTO_CLOSE int directory = open(".", O_RDONLY | O_CLOEXEC);
	AUTO_BUFFER struct buffer text = { 0 };
	struct hc_error error;
	struct log log;

	scratch_write_text("output", "from before\n");
	assert_done(log_open(&log, directory, false, &error) == 0, error);
	log_printf(&log, "two\nlines");
	assert_string_equal(log_find_last(&log, "before", &text), "from before");
	assert_contains(log_find_last(&log, "two", &text), "] two\\nlines");
	assert_null(log_find_last(&log, "absent", &text));

	for (int line = 0; line < 3000; line++) {
		log_printf(&log, "%1000d.", line);
		assert_in_range(lseek(log.descriptor, 0, SEEK_END), 1, LOG_LIMIT + 2000);
	}
	assert_non_null(log_find_last(&log, " 2999.", &text));
	assert_done(file_read(directory, "output.1", LOG_LIMIT, &text, &error) == 0, error);
	assert_contains(text.data, " 1500.\n");
	close(log.descriptor);
}

int main(void)
{
	const struct CMUnitTest tests[] = { scratch_test(a_log_is_appended_to_and_bounded) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
