#include <signal.h>
#include <sys/wait.h>

#include "process/confine.h"
#include "unit/elf/fixture.h"

static void a_confined_process_has_no_privileges(UNUSED void **state)
{
	AUTO_BUFFER struct buffer status = { 0 };
	char path[32];
	int ready[2];

	assert_int_equal(pipe(ready), 0);

	pid_t child = fork();

	if (child == 0) {
		if (!confine(&(struct confinement){ GIB, MIB, 30 }) || write(ready[1], "", 1) != 1)
			_exit(1);
		for (;;)
			continue;
	}
	close(ready[1]);
	assert_int_equal(read(ready[0], path, 1), 1);
	close(ready[0]);
	snprintf(path, sizeof(path), "/proc/%d/status", child);
	read_file(path, &status);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);

	assert_null(strstr(status.data, "Uid:\t0\t"));
	assert_contains(status.data, "CapPrm:\t0000000000000000");
	assert_contains(status.data, "NoNewPrivs:\t1");
	assert_contains(status.data, "Seccomp:\t2");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_confined_process_has_no_privileges),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
