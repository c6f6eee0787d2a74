#include "process/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum {
	EXIT_CANNOT_RUN = 127
};

/*
 * PR_SET_PDEATHSIG would reach the session but not the command that it runs. A pipe in O_ASYNC
 * mode signals a whole process group when its last writer goes.
 */
static int hold_lifeline(int end)
{
	if (setpgid(0, 0) < 0 || fcntl(end, F_SETOWN, -getpid()) < 0 ||
	    fcntl(end, F_SETSIG, SIGTERM) < 0 || fcntl(end, F_SETFL, O_ASYNC) < 0)
		return -1;
	return fcntl(end, F_SETFD, 0);
}

static void restore_signals(void)
{
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Passing the limit is then a failed write, which the process cleans up after, and no core dump. */
static int bound_files(rlim_t largest_file)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) < 0 || largest_file >= limit.rlim_cur)
		return 0;
	limit.rlim_cur = largest_file;
	signal(SIGXFSZ, SIG_IGN);
	return setrlimit(RLIMIT_FSIZE, &limit);
}

static _Noreturn void become(char *const *arguments, int directory, int output, rlim_t largest_file,
			     int lifeline)
{
	restore_signals();
	if (dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0 &&
	    /* In place, since there may be no descriptor to spare. */
	    close(STDIN_FILENO) == 0 && open("/dev/null", O_RDONLY) == STDIN_FILENO &&
	    fchdir(directory) == 0 && bound_files(largest_file) == 0 &&
	    hold_lifeline(lifeline) == 0)
		execve(arguments[0], arguments, (char *[]){ NULL });
	dprintf(output, "hindcast: cannot run %s: %s\n", arguments[0], strerror(errno));
	_exit(EXIT_CANNOT_RUN);
}

pid_t spawn_bounded(char *const *arguments, int directory, int output, rlim_t largest_file,
		    int *lifeline, struct hc_error *error)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_system(error, "cannot make a pipe");

	AUTO_CLOSE int theirs = ends[0];
	AUTO_CLOSE int ours = ends[1];
	pid_t pid = fork();

	if (pid < 0)
		return error_system(error, "cannot start a process");
	if (pid == 0)
		become(arguments, directory, output, largest_file, theirs);
	*lifeline = take_descriptor(&ours);
	return pid;
}

pid_t spawn(char *const *arguments, int directory, int output, int *lifeline,
	    struct hc_error *error)
{
	return spawn_bounded(arguments, directory, output, RLIM_INFINITY, lifeline, error);
}
