/* with_pid PID COMMAND...: runs a command under a pid that must be free. Needs root. */
#include "workload.h"

#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t fork_as(pid_t pid)
{
	struct clone_args arguments = {
		.exit_signal = SIGCHLD,
		.set_tid = (uintptr_t)&pid,
		.set_tid_size = 1,
	};

	return syscall(SYS_clone3, &arguments, sizeof(arguments));
}

int main(int argc, char **argv)
{
	int status;

	if (argc < 3)
		errx(2, "usage: with_pid PID COMMAND...");

	pid_t child = fork_as(parse_number(argv[1]));

	if (child < 0)
		err(1, "cannot take pid %s", argv[1]);
	if (child == 0) {
		execvp(argv[2], &argv[2]);
		err(127, "%s", argv[2]);
	}
	if (waitpid(child, &status, 0) < 0)
		err(1, "waitpid");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
