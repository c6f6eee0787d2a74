#include "perfrecord/ring_copy.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "base/checked_path.h"
#include "base/clock.h"
#include "base/staged_file.h"

#define TIMEOUT_NS (2 * MINUTE)

enum {
	LONGEST_ID = 20,
	POLL_MS = 10
};

bool ring_copy_name(struct ring_copy_names *names, const char *id)
{
	size_t digits = strspn(id, "0123456789");

	if (digits == 0 || digits > LONGEST_ID || id[digits])
		return false;
	snprintf(names->partial, sizeof(names->partial), "copy-%.20s.partial", id);
	snprintf(names->copy, sizeof(names->copy), "copy-%.20s", id);
	snprintf(names->refusal, sizeof(names->refusal), "copy-%.20s.refused", id);
	return true;
}

void ring_copy_refuse(const char *id, const char *reason)
{
	struct ring_copy_names names;

	if (!ring_copy_name(&names, id))
		return;

	AUTO_STAGED_FILE struct staged_file file = staged_file_create(AT_FDCWD, names.partial);

	/* A full disk leaves it empty, which is an answer too. */
	file_write(file.descriptor, reason, strlen(reason));
	staged_file_commit(&file, names.refusal, SYNC_NOTHING);
}

static int take_file(int directory, const char *name)
{
	int descriptor = openat(directory, name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);

	if (descriptor >= 0)
		unlinkat(directory, name, 0);
	return descriptor;
}

static int explain_refusal(int refusal, struct hc_error *error)
{
	AUTO_BUFFER struct buffer reason = { 0 };

	if (file_read_rest(refusal, "its answer", sizeof(error->message), &reason, error) < 0)
		return -1;
	return error_set(error, EIO, "%s", reason.size ? reason.data : "its disk is full");
}

static int await_answer(int directory, int control, const struct ring_copy_names *names,
			struct hc_error *error)
{
	bool has_gone = false;

	for (uint64_t deadline = clock_monotonic() + TIMEOUT_NS; clock_monotonic() < deadline;) {
		AUTO_CLOSE int refusal = take_file(directory, names->refusal);
		int copy = refusal < 0 ? take_file(directory, names->copy) : -1;

		if (refusal >= 0)
			return explain_refusal(refusal, error);
		if (copy >= 0)
			return copy;
		if (has_gone)
			return error_set(error, EPIPE, "it has ended; see `hindcast status`");
		has_gone = poll(&(struct pollfd){ .fd = control }, 1, POLL_MS) > 0;
	}
	return error_set(error, ETIMEDOUT, "it does not answer; see `hindcast status`");
}

int ring_copy_fetch(const char *directory, struct hc_error *error)
{
	AUTO_CLOSE int folder = checked_open(directory, O_PATH | O_DIRECTORY | O_NOFOLLOW, error);

	if (folder < 0 && errno == EPERM)
		return -1;

	AUTO_CLOSE int control =
		folder < 0
			? -1
			: openat(folder, "control", O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	struct ring_copy_names names;
	char id[LONGEST_ID + 1];
	struct stat status;

	if (control < 0 && (errno == ENOENT || errno == ENXIO))
		return error_set(error, errno, "it is not running; see `hindcast status`");
	if (control < 0 || fstat(control, &status) < 0)
		return error_system(error, "cannot open %s/control", directory);
	if (!S_ISFIFO(status.st_mode))
		return error_set(error, EINVAL, "%s/control is not a FIFO", directory);
	snprintf(id, sizeof(id), "%ju", (uintmax_t)clock_monotonic());
	ring_copy_name(&names, id);

	/* The first newline ends any command that perf's daemon has left unterminated. */
	if (dprintf(control, "\ncopy %s\n", id) < 0)
		return error_system(error, "cannot write to %s/control", directory);
	return await_answer(folder, control, &names, error);
}
