#include "history/disk_report.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/own_files.h"

#define FIFO_NAME "storage"

int bulletin_open(struct bulletin *bulletin, int directory, struct hc_error *error)
{
	*bulletin = (struct bulletin){ .fifo = own_fifo_create(directory, FIFO_NAME, error) };
	return MIN(bulletin->fifo, 0);
}

void bulletin_close(struct bulletin *bulletin)
{
	close_descriptor(&bulletin->fifo);
	*bulletin = BULLETIN_CLOSED;
}

int bulletin_connect(void)
{
	/* As a reader too, so that the daemon's death raises no SIGPIPE. */
	return open(FIFO_NAME, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW);
}

/* A notice is text, since after an upgrade an older daemon may be running a newer history. */
enum {
	NOTICE_SIZE = PIPE_BUF / 4
};

void bulletin_send(int fifo, const struct storage_state *state)
{
	const struct arrears *arrears = &state->arrears;
	char notice[NOTICE_SIZE] = "";

	snprintf(notice, sizeof(notice),
		 "%" PRIu64 " %" PRIu64 " %" PRId64 " %" PRIu64 " %d %" PRIu64 " %d %" PRIu64
		 " %" PRId64 ":%s",
		 state->max_size, arrears->held_size, arrears->held_ns, arrears->dropped_samples,
		 state->failure.code, state->complete_until, arrears->disk.is_full,
		 arrears->disk.freed.size, arrears->disk.freed.samples_ns, state->failure.message);
	file_write(fifo, notice, sizeof(notice));
}

void bulletin_receive(struct bulletin *bulletin)
{
	struct storage_state *state = &bulletin->state;
	char notice[NOTICE_SIZE + 1] = "";

	while (bulletin->fifo >= 0 && read(bulletin->fifo, notice, NOTICE_SIZE) == NOTICE_SIZE) {
		const char *colon = strchr(notice, ':');
		char *next = notice;

		state->max_size = strtoull(next, &next, 10);
		state->arrears.held_size = strtoull(next, &next, 10);
		state->arrears.held_ns = strtoll(next, &next, 10);
		state->arrears.dropped_samples = strtoull(next, &next, 10);

		int code = (int)strtol(next, &next, 10);

		state->complete_until = strtoull(next, &next, 10);
		state->arrears.disk.is_full = strtol(next, &next, 10);
		state->arrears.disk.freed.size = strtoull(next, &next, 10);
		state->arrears.disk.freed.samples_ns = strtoll(next, &next, 10);
		error_set(&state->failure, code, "%s", colon ? colon + 1 : "");
	}
}
