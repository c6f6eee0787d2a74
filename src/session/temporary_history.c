#include "session/temporary_history.h"

#include <ftw.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/own_files.h"
#include "base/units.h"
#include "process/channel.h"
#include "process/spawn.h"
#include "settings/history_settings.h"

#define SESSION_NAME "session-" HISTORY_SESSION
#define OUTPUT_NAME "output"
#define START_LIMIT_NS MINUTE

enum {
	CHECK_INTERVAL_MS = 50
};

/* Returns the directory of its session. */
static int make_base(struct stopgap *stopgap, struct hc_error *error)
{
	const char *parent = getenv("TMPDIR");
	char pattern[PATH_MAX];

	if (!parent || parent[0] != '/')
		parent = "/tmp";
	snprintf(pattern, sizeof(pattern), "%s/hindcast-XXXXXX", parent);
	if (!mkdtemp(pattern))
		return error_set(error, errno, "cannot make a directory in %s: %m; set TMPDIR",
				 parent);
	memcpy(stopgap->base, pattern, sizeof(pattern));

	char path[sizeof(pattern) + sizeof(SESSION_NAME)];

	snprintf(path, sizeof(path), "%s/" SESSION_NAME, stopgap->base);
	return own_directory_open(AT_FDCWD, path, path, error);
}

static int run_session(struct stopgap *stopgap, int directory, const char *cgroup,
		       const char *event, struct hc_error *error)
{
	AUTO_CLOSE int output = own_file_create(directory, OUTPUT_NAME, O_WRONLY | O_APPEND);
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	AUTO_BUFFER struct buffer scope = { 0 };
	AUTO_BUFFER struct buffer sampled = { 0 };

	if (output < 0 || !program)
		return error_system(error, "cannot start a recorder in %s", stopgap->base);
	buffer_printf(&scope, "cgroup=%s", cgroup ?: history_defaults.cgroup);
	buffer_printf(&sampled, "event=%s", event ?: history_defaults.event);
	if (scope.failed || sampled.failed)
		return error_memory(error);

	char *arguments[] = { program,
			      HISTORY_SESSION,
			      "--base",
			      stopgap->base,
			      "max-size=128M",
			      (char *)buffer_text(&scope),
			      (char *)buffer_text(&sampled),
			      NULL };
	pid_t pid = spawn(arguments, directory, output, &stopgap->lifeline, error);

	stopgap->pid = MAX(pid, 0);
	return pid < 0 ? -1 : 0;
}

/* A session answers its first command once it is recording. */
static int await_answer(struct stopgap *stopgap, struct channel *channel, struct hc_error *error)
{
	uint64_t deadline = clock_monotonic() + START_LIMIT_NS;

	channel_send(channel, "ping", deadline);
	while (channel->owed) {
		poll(&(struct pollfd){ .fd = channel->acks, .events = POLLIN }, 1,
		     CHECK_INTERVAL_MS);
		if (stopgap_check(stopgap, error) < 0)
			return -1;
		channel_receive(channel, clock_monotonic());
	}
	if (channel->received)
		return 0;
	return error_set(error, ETIMEDOUT, "the recorder did not start; see `hindcast doctor`");
}

int stopgap_start(struct stopgap *stopgap, const char *cgroup, const char *event,
		  struct hc_error *error)
{
	CLEANUP(channel_close) struct channel channel = CHANNEL_CLOSED;
	AUTO_CLOSE int directory = make_base(stopgap, error);

	if (directory < 0 || channel_open(&channel, directory, error) < 0 ||
	    run_session(stopgap, directory, cgroup, event, error) < 0)
		return -1;
	return await_answer(stopgap, &channel, error);
}

/* Why a session that failed did so: the last line that it printed. */
static const char *last_words(const struct stopgap *stopgap, struct buffer *output)
{
	static const char prefix[] = "hindcast: ";
	char path[sizeof(stopgap->base) + sizeof(SESSION_NAME "/" OUTPUT_NAME)];

	snprintf(path, sizeof(path), "%s/" SESSION_NAME "/" OUTPUT_NAME, stopgap->base);
	if (file_read(AT_FDCWD, path, MIB, output, NULL) < 0 || output->size == 0)
		return "the recorder failed; see `hindcast doctor`";
	output->data[output->size - 1] = '\0';

	const char *newline = strrchr(output->data, '\n');
	const char *line = newline ? newline + 1 : output->data;

	return strncmp(line, prefix, strlen(prefix)) == 0 ? line + strlen(prefix) : line;
}

int stopgap_check(struct stopgap *stopgap, struct hc_error *error)
{
	AUTO_BUFFER struct buffer output = { 0 };
	int status = 0;

	if (!stopgap->pid || waitpid(stopgap->pid, &status, WNOHANG) == 0)
		return 0;
	stopgap->pid = 0;
	close_descriptor(&stopgap->lifeline);
	if (WIFSIGNALED(status) || WEXITSTATUS(status) == EXIT_SUCCESS)
		return error_set(error, ECHILD, "the recorder was stopped from outside");
	return error_set(error, ECHILD, "%s", last_words(stopgap, &output));
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int kind UNUSED,
			struct FTW *position UNUSED)
{
	return remove(path);
}

void stopgap_stop(struct stopgap *stopgap)
{
	if (stopgap->pid) {
		close_descriptor(&stopgap->lifeline);
		TEMP_FAILURE_RETRY(waitpid(stopgap->pid, NULL, 0));
	}
	if (stopgap->base[0])
		nftw(stopgap->base, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	*stopgap = (struct stopgap){ 0 };
}
