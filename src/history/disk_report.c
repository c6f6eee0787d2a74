#include "history/disk_report.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/own_files.h"

#define FIFO_NAME "storage"

int disk_report_open(struct disk_report *disk_report, int directory, struct hc_error *error)
{
	*disk_report = (struct disk_report){ .fifo = own_fifo_create(directory, FIFO_NAME, error) };
	return MIN(disk_report->fifo, 0);
}

void disk_report_close(struct disk_report *disk_report)
{
	close_descriptor(&disk_report->fifo);
	*disk_report = DISK_REPORT_CLOSED;
}

int disk_report_connect(void)
{
	/* As a reader too, so that the daemon's death raises no SIGPIPE. */
	return open(FIFO_NAME, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW);
}

/* A notice is text, since after an upgrade an older daemon may be running a newer history. */
enum {
	NOTICE_SIZE = PIPE_BUF / 4
};

void disk_report_send(int fifo, const struct storage_state *state)
{
	const struct unwritten *unwritten = &state->unwritten;
	char notice[NOTICE_SIZE] = "";

	snprintf(notice, sizeof(notice),
		 "%" PRIu64 " %" PRIu64 " %" PRId64 " %" PRIu64 " %d %" PRIu64 " %d %" PRIu64
		 " %" PRId64 ":%s",
		 state->max_size, unwritten->held_size, unwritten->held_ns,
		 unwritten->dropped_samples, state->failure.code, state->complete_until,
		 unwritten->disk.is_full, unwritten->disk.freed.size,
		 unwritten->disk.freed.samples_ns, state->failure.message);
	file_write(fifo, notice, sizeof(notice));
}

void disk_report_receive(struct disk_report *disk_report)
{
	struct storage_state *state = &disk_report->state;
	char notice[NOTICE_SIZE + 1] = "";

	while (disk_report->fifo >= 0 &&
	       read(disk_report->fifo, notice, NOTICE_SIZE) == NOTICE_SIZE) {
		const char *colon = strchr(notice, ':');
		char *next = notice;

		state->max_size = strtoull(next, &next, 10);
		state->unwritten.held_size = strtoull(next, &next, 10);
		state->unwritten.held_ns = strtoll(next, &next, 10);
		state->unwritten.dropped_samples = strtoull(next, &next, 10);

		int code = (int)strtol(next, &next, 10);

		state->complete_until = strtoull(next, &next, 10);
		state->unwritten.disk.is_full = strtol(next, &next, 10);
		state->unwritten.disk.freed.size = strtoull(next, &next, 10);
		state->unwritten.disk.freed.samples_ns = strtoll(next, &next, 10);
		error_set(&state->failure, code, "%s", colon ? colon + 1 : "");
	}
}
