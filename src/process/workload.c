#include "process/workload.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
	EXIT_NOT_RUN = 127
};

/* A successful exec closes the channel. A failed one sends its errno. */
static _Noreturn void wait_and_run(char **command, int channel, const sigset_t *mask,
				   bool spare_output)
{
	char go;

	prctl(PR_SET_PDEATHSIG, SIGTERM);
	sigprocmask(SIG_SETMASK, mask, NULL);
	if (spare_output)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) == 1) {
		execvp(command[0], command);
		send(channel, &errno, sizeof(errno), MSG_NOSIGNAL);
	}
	_exit(EXIT_NOT_RUN);
}

int workload_prepare(struct workload *workload, char **command, const sigset_t *mask,
		     bool spare_output, struct hc_error *error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_system(error, "cannot start %s", command[0]);

	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	pid_t pid = fork();

	if (pid < 0)
		return error_system(error, "cannot start %s", command[0]);
	if (pid == 0) {
		close(ours);
		wait_and_run(command, theirs, mask, spare_output);
	}
	*workload = (struct workload){ command[0], pid, take_descriptor(&ours), 0 };
	return 0;
}

int workload_release(struct workload *workload, struct hc_error *error)
{
	AUTO_CLOSE int channel = take_descriptor(&workload->channel);
	int code;

	if (channel < 0)
		return 0;
	send(channel, "", 1, MSG_NOSIGNAL);
	if (TEMP_FAILURE_RETRY(read(channel, &code, sizeof(code))) != sizeof(code))
		return 0;
	return error_set(error, code, "cannot run %s: %s", workload->name, strerror(code));
}

bool workload_has_ended(struct workload *workload)
{
	if (!workload->pid || waitpid(workload->pid, &workload->status, WNOHANG) == 0)
		return false;
	workload->pid = 0;
	return true;
}

void workload_stop(struct workload *workload)
{
	if (!workload->pid)
		return;
	/* One that is still held may ignore SIGTERM, and has nothing to clean up. */
	kill(workload->pid, workload->channel >= 0 ? SIGKILL : SIGTERM);
	close_descriptor(&workload->channel);
	TEMP_FAILURE_RETRY(waitpid(workload->pid, &workload->status, 0));
	workload->pid = 0;
}
