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
static int make_base(struct temporary_history *temporary, struct hc_error *error)
{
	const char *parent = getenv("TMPDIR");
	char pattern[PATH_MAX];

	if (!parent || parent[0] != '/')
		parent = "/tmp";
	snprintf(pattern, sizeof(pattern), "%s/hindcast-XXXXXX", parent);
	if (!mkdtemp(pattern))
		return error_set(error, errno, "cannot make a directory in %s: %m; set TMPDIR",
				 parent);
	memcpy(temporary->base, pattern, sizeof(pattern));

	char path[sizeof(pattern) + sizeof(SESSION_NAME)];

	snprintf(path, sizeof(path), "%s/" SESSION_NAME, temporary->base);
	return own_directory_open(AT_FDCWD, path, path, error);
}

static int run_session(struct temporary_history *temporary, int directory, const char *cgroup,
		       const char *event, struct hc_error *error)
{
	AUTO_CLOSE int output = own_file_create(directory, OUTPUT_NAME, O_WRONLY | O_APPEND);
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	AUTO_BUFFER struct buffer scope = { 0 };
	AUTO_BUFFER struct buffer sampled = { 0 };

	if (output < 0 || !program)
		return error_system(error, "cannot start a recorder in %s", temporary->base);
	buffer_printf(&scope, "cgroup=%s", cgroup ?: history_defaults.cgroup);
	buffer_printf(&sampled, "event=%s", event ?: history_defaults.event);
	if (scope.failed || sampled.failed)
		return error_memory(error);

	char *arguments[] = { program,
			      HISTORY_SESSION,
			      "--base",
			      temporary->base,
			      "max-size=128M",
			      (char *)buffer_text(&scope),
			      (char *)buffer_text(&sampled),
			      NULL };
	pid_t pid = spawn(arguments, directory, output, &temporary->lifeline, error);

	temporary->pid = MAX(pid, 0);
	return pid < 0 ? -1 : 0;
}

/* A session answers its first command once it is recording. */
static int await_answer(struct temporary_history *temporary, struct channel *channel,
			struct hc_error *error)
{
	uint64_t deadline = clock_monotonic() + START_LIMIT_NS;

	channel_send(channel, "ping", deadline);
	while (channel->owed) {
		poll(&(struct pollfd){ .fd = channel->acks, .events = POLLIN }, 1,
		     CHECK_INTERVAL_MS);
		if (temporary_history_check(temporary, error) < 0)
			return -1;
		channel_receive(channel, clock_monotonic());
	}
	if (channel->received)
		return 0;
	return error_set(error, ETIMEDOUT, "the recorder did not start; see `hindcast doctor`");
}

int temporary_history_start(struct temporary_history *temporary, const char *cgroup,
			    const char *event, struct hc_error *error)
{
	CLEANUP(channel_close) struct channel channel = CHANNEL_CLOSED;
	AUTO_CLOSE int directory = make_base(temporary, error);

	if (directory < 0 || channel_open(&channel, directory, error) < 0 ||
	    run_session(temporary, directory, cgroup, event, error) < 0)
		return -1;
	return await_answer(temporary, &channel, error);
}

/* Why a session that failed did so: the last line that it printed. */
static const char *last_words(const struct temporary_history *temporary, struct buffer *output)
{
	static const char prefix[] = "hindcast: ";
	char path[sizeof(temporary->base) + sizeof(SESSION_NAME "/" OUTPUT_NAME)];

	snprintf(path, sizeof(path), "%s/" SESSION_NAME "/" OUTPUT_NAME, temporary->base);
	if (file_read(AT_FDCWD, path, MIB, output, NULL) < 0 || output->size == 0)
		return "the recorder failed; see `hindcast doctor`";
	output->data[output->size - 1] = '\0';

	const char *newline = strrchr(output->data, '\n');
	const char *line = newline ? newline + 1 : output->data;

	return strncmp(line, prefix, strlen(prefix)) == 0 ? line + strlen(prefix) : line;
}

int temporary_history_check(struct temporary_history *temporary, struct hc_error *error)
{
	AUTO_BUFFER struct buffer output = { 0 };
	int status = 0;

	if (!temporary->pid || waitpid(temporary->pid, &status, WNOHANG) == 0)
		return 0;
	temporary->pid = 0;
	close_descriptor(&temporary->lifeline);
	if (WIFSIGNALED(status) || WEXITSTATUS(status) == EXIT_SUCCESS)
		return error_set(error, ECHILD, "the recorder was stopped from outside");
	return error_set(error, ECHILD, "%s", last_words(temporary, &output));
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int kind UNUSED,
			struct FTW *position UNUSED)
{
	return remove(path);
}

void temporary_history_stop(struct temporary_history *temporary)
{
	if (temporary->pid) {
		close_descriptor(&temporary->lifeline);
		TEMP_FAILURE_RETRY(waitpid(temporary->pid, NULL, 0));
	}
	if (temporary->base[0])
		nftw(temporary->base, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	*temporary = (struct temporary_history){ 0 };
}
