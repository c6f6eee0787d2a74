#include "daemon/readiness.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/lazy_library.h"
#include "base/text.h"

/* On Debian, installing the header that declares this can force an upgrade of systemd itself. */
int sd_notify(int unset_environment, const char *state);

#define SYSTEMD_FUNCTIONS(F) F(sd_notify)
LIBRARY(libsystemd, "libsystemd.so.0", "libsystemd0", SYSTEMD_FUNCTIONS)

void readiness_open(struct readiness *readiness, const struct log *log)
{
	struct libsystemd systemd;
	struct hc_error error;

	if (!getenv("NOTIFY_SOCKET"))
		return;
	if (libsystemd_load(&systemd, &error) < 0)
		log_printf(log, "warning: cannot notify the service manager: %s", error.message);
	else
		readiness->notify = systemd.sd_notify;
}

static void enter(struct readiness *readiness, enum readiness_state state, const char *message)
{
	readiness->state = state;
	if (readiness->notify)
		readiness->notify(false, message);
}

static void become_ready(struct readiness *readiness, const char *status)
{
	AUTO_BUFFER struct buffer message = { 0 };

	buffer_printf(&message, "READY=1\nSTATUS=");
	text_put_visible(&message, status);
	enter(readiness, READINESS_READY, message.failed ? "READY=1" : buffer_text(&message));
}

static void begin_reloading(struct readiness *readiness, uint64_t now)
{
	char message[64];

	snprintf(message, sizeof(message), "RELOADING=1\nMONOTONIC_USEC=%" PRIu64,
		 (uint64_t)(now / MICROSECOND));
	enter(readiness, READINESS_RELOADING, message);
}

void readiness_follow(struct readiness *readiness, const struct daemon_progress *progress,
		      uint64_t now)
{
	if (progress->is_stopping && readiness->state != READINESS_STOPPING)
		enter(readiness, READINESS_STOPPING, "STOPPING=1");
	if (readiness->state == READINESS_READY && readiness->reloads != progress->reloads)
		begin_reloading(readiness, now);
	readiness->reloads = progress->reloads;
	if ((readiness->state == READINESS_STARTING && progress->has_started) ||
	    (readiness->state == READINESS_RELOADING && progress->is_settled))
		become_ready(readiness, progress->status);
}
