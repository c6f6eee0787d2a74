#include <linux/landlock.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "unit/scratch.h"

#include "process/privileges.h"

/* Runs a shell as a service would, in the directory "own". */
static bool succeeds(const char *script)
{
	pid_t pid = fork();
	struct hc_error error;
	int status;

	if (pid == 0) {
		if (chdir("own") == 0 && privileges_drop(open(".", O_PATH), &error) == 0)
			execl("/bin/sh", "sh", "-c", script, NULL);
		abort();
	}
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status) == 0;
}

static void a_service_writes_only_in_its_own_directory(UNUSED void **state)
{
	if (syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) < 0) {
		print_message("this kernel has no Landlock\n");
		skip();
	}
	scratch_write("own/old", "", 0);
	scratch_write("other", "text\n", 5);
	assert_true(succeeds("cat ../other >new && mv new old && grep -q text old && rm old"));
	assert_false(succeeds("exec 2>&-; echo >>../other"));
	assert_false(succeeds("exec 2>&-; echo >../new"));
	assert_false(succeeds("exec 2>&-; rm ../other"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_service_writes_only_in_its_own_directory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
