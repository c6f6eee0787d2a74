#include "process/child.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "base/file.h"
#include "host/procfs.h"

#define ERROR_MARK "hindcast: "
#define LIMIT_MARK ERROR_MARK "stopping: "

enum {
	BACKGROUND_NICE = 10,
	EXIT_CANNOT_RUN = 127,
};

/*
 * PR_SET_PDEATHSIG would reach the child but not the command that it runs. A pipe in O_ASYNC mode
 * signals a whole process group when its last writer goes. The channel would at each message.
 */
static int die_with_parent(int death_pipe)
{
	if (setpgid(0, 0) < 0 || fcntl(death_pipe, F_SETOWN, -getpid()) < 0 ||
	    fcntl(death_pipe, F_SETSIG, SIGTERM) < 0 || fcntl(death_pipe, F_SETFL, O_ASYNC) < 0)
		return -1;
	return fcntl(death_pipe, F_SETFD, 0);
}

static void restore_signals(void)
{
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

/* The hard limit stays, since the command gives its own sandbox others. */
static int lower_limit(int resource, uint64_t most)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) < 0)
		return -1;
	limit.rlim_cur = MIN(limit.rlim_cur, most);
	return setrlimit(resource, &limit);
}

static int set_limits(const struct child_options *options)
{
	if (options->file_bytes)
		signal(SIGXFSZ, SIG_IGN);
	if (options->is_background)
		setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), BACKGROUND_NICE));
	if (lower_limit(RLIMIT_CORE, options->is_background ? 0 : RLIM_INFINITY) < 0 ||
	    lower_limit(RLIMIT_DATA, options->memory_bytes ?: RLIM_INFINITY) < 0)
		return -1;
	return lower_limit(RLIMIT_FSIZE, options->file_bytes ?: RLIM_INFINITY);
}

static _Noreturn void run(const struct child_options *options, int channel, int death_pipe)
{
	restore_signals();
	/* In place, since there may be no descriptor to spare. */
	close(STDIN_FILENO);
	if ((channel < 0 ? open("/dev/null", O_RDONLY) : dup(channel)) == STDIN_FILENO &&
	    dup2(options->output, STDOUT_FILENO) >= 0 &&
	    dup2(options->errors, STDERR_FILENO) >= 0 &&
	    (options->directory == AT_FDCWD || fchdir(options->directory) == 0) &&
	    set_limits(options) == 0 && die_with_parent(death_pipe) == 0)
		execve(options->arguments[0], options->arguments, (char *[]){ NULL });
	/* Not strerror(), which takes a lock that another thread of the parent may have held. */
	dprintf(options->errors, ERROR_MARK "cannot run %s: %s\n", options->arguments[0],
		strerrordesc_np(errno));
	_exit(EXIT_CANNOT_RUN);
}

int child_start(struct child *child, const struct child_options *options, struct hc_error *error)
{
	int pipe[2] = { -1, -1 };
	int sockets[2] = { -1, -1 };
	bool is_connected = pipe2(pipe, O_CLOEXEC) == 0 &&
			    (!options->has_channel ||
			     socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0,
					sockets) == 0);
	AUTO_CLOSE int their_pipe = pipe[0], our_pipe = pipe[1];
	AUTO_CLOSE int their_socket = sockets[0], our_socket = sockets[1];
	pid_t pid = is_connected ? fork() : -1;

	if (pid < 0)
		return error_system(error, "cannot start a process");
	if (pid == 0)
		run(options, their_socket, their_pipe);
	/* Here too, or a signal to the group could come before there is one. */
	setpgid(pid, pid);
	*child = (struct child){ pid, take_descriptor(&our_socket), take_descriptor(&our_pipe) };
	return 0;
}

bool child_has_exited(const struct child *child, siginfo_t *status)
{
	*status = (siginfo_t){ 0 };
	waitid(P_PID, (id_t)child->pid, status, WEXITED | WNOHANG | WNOWAIT);
	return status->si_pid != 0;
}

static int note_leader(const struct procfs_task *task, void *has_exited,
		       UNUSED struct hc_error *error)
{
	if (task->tid == task->pid)
		*(bool *)has_exited = task->exited;
	return 0;
}

bool child_is_stuck(const struct child *child)
{
	bool leader_has_exited = false;

	procfs_walk_threads(PROCFS_ROOT, child->pid, note_leader, &leader_has_exited, NULL);
	return leader_has_exited;
}

/* A failure of its own is told by its last line being an error, if there was room to write one. */
void child_explain_exit(const siginfo_t *status, const struct log *output, struct hc_error *reason)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *line = log_find_last(output, "", &text) ?: "";
	int number = status->si_status;

	if (status->si_code != CLD_EXITED)
		error_set(reason, EINTR, "killed by signal %d (SIG%s)", number,
			  sigabbrev_np(number) ?: "RT");
	else if (number != 0 && has_prefix(line, ERROR_MARK))
		error_set(reason, EIO, "%s", line + strlen(ERROR_MARK));
	else if (number != 0 && disk_is_full(output->directory, "."))
		error_set(reason, ENOSPC, "exited with status %d, and the disk is full", number);
	else if ((line = log_find_last(output, LIMIT_MARK, &text)))
		error_set(reason, 0, "%s", strstr(line, LIMIT_MARK) + strlen(LIMIT_MARK));
	else
		error_set(reason, 0, "exited with status %d", number);
}

int64_t child_reap(struct child *child, bool waits)
{
	struct rusage usage = { 0 };
	struct timeval cpu;

	/* Until it is reaped its id is not reused, so this reaches only its own. */
	kill(-child->pid, SIGKILL);
	TEMP_FAILURE_RETRY(wait4(child->pid, NULL, waits ? 0 : WNOHANG, &usage));
	child_release(child);
	timeradd(&usage.ru_utime, &usage.ru_stime, &cpu);
	return cpu.tv_sec * SECOND + cpu.tv_usec * MICROSECOND;
}

void child_release(struct child *child)
{
	if (!child->pid)
		return;
	close_descriptor(&child->death_pipe);
	close_descriptor(&child->channel);
	child->pid = 0;
}
