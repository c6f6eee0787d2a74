#include <sys/socket.h>

#include "process/sandbox.h"
#include "unit/elf/fixture.h"

static bool echo(const void *argument, const struct reader *files, size_t file_count,
		 struct buffer *output)
{
	buffer_printf(output, "%s", (const char *)argument);
	for (size_t i = 0; i < file_count; i++)
		buffer_put(output, files[i].next, files[i].left);
	return true;
}

static bool list_what_is_allowed(UNUSED const void *argument, UNUSED const struct reader *files,
				 UNUSED size_t file_count, struct buffer *output)
{
	int writable = 0;

	for (int descriptor = 0; descriptor < 64; descriptor++)
		writable += write(descriptor, "", 0) == 0;
	buffer_printf(output, "%d descriptors%s%s%s", writable,
		      open("/dev/null", O_RDONLY) >= 0 ? ", open" : "",
		      socket(AF_UNIX, SOCK_STREAM, 0) >= 0 ? ", socket" : "",
		      mmap(NULL, 2 * SANDBOX_MAX_MEMORY, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			   0) != MAP_FAILED
			      ? ", memory"
			      : "");
	return true;
}

static bool spin(const void *argument, UNUSED const struct reader *files, UNUSED size_t file_count,
		 UNUSED struct buffer *output)
{
	while (*(const volatile char *)argument)
		continue;
	return true;
}

static bool flood(UNUSED const void *argument, UNUSED const struct reader *files,
		  UNUSED size_t file_count, struct buffer *output)
{
	/* Pages that are never touched cost nothing to make. */
	output->size = SANDBOX_MAX_OUTPUT + 1;
	output->data = mmap(NULL, output->size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return true;
}

static int run(void **state, sandbox_task *task, const int *file, unsigned timeout_s)
{
	struct sandbox_call call = { task, "say ", sizeof("say "), file, file ? 1 : 0, timeout_s };

	return sandbox_run(*state, &call);
}

static void expect_output(int output, const char *expected)
{
	char text[64] = "";

	assert_true(pread(output, text, sizeof(text) - 1, 0) > 0);
	assert_string_equal(text, expected);
}

static void a_task_reads_its_files_and_its_output_is_sealed(void **state)
{
	AUTO_CLOSE int file = memfd_create("input", 0);

	assert_int_equal(file_write(file, "hello", 5), 0);

	AUTO_CLOSE int output = run(state, echo, &file, 30);

	expect_output(output, "say hello");
	assert_int_equal(pwrite(output, "x", 1, 0), -1);
	assert_int_equal(ftruncate(output, 1), -1);
}

static void a_task_has_only_its_output(void **state)
{
	AUTO_CLOSE int output = run(state, list_what_is_allowed, NULL, 30);

	expect_output(output, "1 descriptors");
}

static void a_task_that_passes_a_limit_fails_alone(void **state)
{
	struct sandbox_call endless = { spin, "1", sizeof("1"), .timeout_s = 1 };

	assert_int_equal(sandbox_run(*state, &endless), -1);
	assert_int_equal(errno, ETIMEDOUT);
	assert_int_equal(run(state, flood, NULL, 30), -1);

	AUTO_CLOSE int output = run(state, echo, NULL, 30);

	expect_output(output, "say ");
}

static void a_paused_task_uses_neither_cpu_nor_its_time(void **state)
{
	struct sandbox_call endless = { spin, "1", sizeof("1"), .timeout_s = 1 };
	struct sandbox_process process = { 0 };
	uint64_t cpu_ns = 0;

	for (int slice = 0; slice < 2; slice++) {
		usleep(slice ? 1100 * 1000 : 0);
		assert_int_equal(
			sandbox_run_slice(*state, &endless, &process, 20 * MILLISECOND, &cpu_ns),
			-1);
		assert_int_equal(errno, EINPROGRESS);
	}
	assert_in_range(cpu_ns, 1, 300 * MILLISECOND);
	sandbox_end(&process);
}

static void a_task_goes_on_where_it_was_paused(void **state)
{
	struct sandbox_call call = { echo, "say ", sizeof("say "), .timeout_s = 30 };
	struct sandbox_process process = { 0 };
	AUTO_CLOSE int output = -1;

	do
		output = sandbox_run_slice(*state, &call, &process, 50 * MICROSECOND,
					   &(uint64_t){ 0 });
	while (process.is_paused);
	expect_output(output, "say ");
}

static int set_up(void **state)
{
	struct hc_error error;

	*state = sandbox_new(&error);
	return *state ? 0 : -1;
}

static int tear_down(void **state)
{
	sandbox_free(*state);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_task_reads_its_files_and_its_output_is_sealed),
		cmocka_unit_test(a_task_has_only_its_output),
		cmocka_unit_test(a_task_that_passes_a_limit_fails_alone),
		cmocka_unit_test(a_paused_task_uses_neither_cpu_nor_its_time),
		cmocka_unit_test(a_task_goes_on_where_it_was_paused),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
