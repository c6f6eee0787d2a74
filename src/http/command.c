#include "http/command.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"

#define ADVICE "ask for less, or use the command line"

enum {
	NICENESS = 10,
	GLANCE_MS = 10,
	EXIT_MISUSED = 2,
	EXIT_CANNOT_RUN = 127,
};

/* The hard limit stays, since the command gives its own sandbox others. */
static int lower_limit(int resource, uint64_t most)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) < 0)
		return -1;
	limit.rlim_cur = MIN(limit.rlim_cur, most);
	return setrlimit(resource, &limit);
}

/* The parent has threads, so this makes system calls and nothing else. */
static _Noreturn void become(char *const *arguments, const struct http_limits *limits, int output,
			     int remarks)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGXFSZ, SIG_DFL);
	setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), NICENESS));
	if (dup2(output, STDOUT_FILENO) >= 0 && dup2(remarks, STDERR_FILENO) >= 0 &&
	    lower_limit(RLIMIT_CORE, 0) == 0 &&
	    lower_limit(RLIMIT_DATA, limits->memory_bytes) == 0 &&
	    lower_limit(RLIMIT_FSIZE, limits->output_bytes) == 0)
		execve(arguments[0], arguments, (char *[]){ NULL });
	_exit(EXIT_CANNOT_RUN);
}

/* False if it had to be killed, since its time was up or the client had gone. */
static bool await(pid_t pid, const struct http_limits *limits, const struct http_request *request,
		  int *status)
{
	uint64_t deadline = clock_monotonic() + (uint64_t)limits->time_ns;

	while (waitpid(pid, status, WNOHANG) == 0)
		if (clock_monotonic() >= deadline || !http_pause(request, GLANCE_MS)) {
			kill(pid, SIGKILL);
			waitpid(pid, NULL, 0);
			return false;
		}
	return true;
}

static int read_back(int file, uint64_t limit, struct buffer *contents, struct hc_error *error)
{
	lseek(file, 0, SEEK_SET);
	return file_read_rest(file, "the answer", limit, contents, error);
}

static int explain(int status, int remarks, const struct http_limits *limits,
		   struct http_reply *reply)
{
	AUTO_BUFFER struct buffer said = { 0 };
	struct hc_error error;

	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGXFSZ)
		return http_refuse(reply, HTTP_UNAVAILABLE, "the answer is larger than %s; " ADVICE,
				   size_format(limits->output_bytes).text);
	if (WIFSIGNALED(status))
		return http_refuse(reply, HTTP_INTERNAL_ERROR, "the query died of signal %d",
				   WTERMSIG(status));
	if (read_back(remarks, limits->output_bytes, &said, &error) < 0 || said.size == 0)
		return http_refuse(reply, HTTP_INTERNAL_ERROR, "the query failed with status %d",
				   WEXITSTATUS(status));
	for (char *line_end; (line_end = strchr(said.data, '\n'));)
		*line_end = line_end[1] ? ' ' : '\0';
	return http_refuse(
		reply, WEXITSTATUS(status) == EXIT_MISUSED ? HTTP_BAD_REQUEST : HTTP_INTERNAL_ERROR,
		"%s", said.data);
}

int http_command_run(char *const *arguments, const struct http_limits *limits,
		     const struct http_request *request, struct http_reply *reply)
{
	AUTO_CLOSE int output = memfd_create("answer", MFD_CLOEXEC);
	AUTO_CLOSE int remarks = memfd_create("remarks", MFD_CLOEXEC);
	pid_t pid = output < 0 || remarks < 0 ? -1 : fork();
	struct hc_error error;

	if (pid < 0)
		return http_refuse(reply, HTTP_UNAVAILABLE, "cannot start a query: %m");
	if (pid == 0)
		become(arguments, limits, output, remarks);

	int status = 0;

	if (!await(pid, limits, request, &status))
		return http_refuse(reply, HTTP_UNAVAILABLE,
				   "the query did not end within %s; " ADVICE,
				   duration_format(limits->time_ns).text);
	if (status != 0)
		return explain(status, remarks, limits, reply);
	if (read_back(output, limits->output_bytes, &reply->body, &error) < 0)
		return http_refuse(reply, HTTP_INTERNAL_ERROR, "%s", error.message);
	return 0;
}
