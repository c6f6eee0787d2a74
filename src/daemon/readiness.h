/* Tells the service manager, if one listens on NOTIFY_SOCKET, what the daemon is doing. */
#pragma once

#include "process/log.h"

enum readiness_state {
	READINESS_STARTING,
	READINESS_READY,
	READINESS_RELOADING,
	READINESS_STOPPING,
};

/* A zeroed one tells nobody. */
struct readiness {
	int (*notify)(int unset_environment, const char *state);
	enum readiness_state state;
	unsigned reloads; /* that have been told */
};

/* Loads libsystemd if there is anyone to tell. A failure is logged, and nobody is told. */
void readiness_open(struct readiness *readiness, const struct log *log);

struct daemon_progress {
	bool has_started;
	bool is_settled; /* no session is on its way up or down */
	bool is_stopping;
	unsigned reloads;
	const char *status; /* shown by `systemctl status`; "" clears the last */
};

/* Takes each step that the progress allows, and tells of it. It calls nothing but `notify`. */
void readiness_follow(struct readiness *readiness, const struct daemon_progress *progress,
		      uint64_t now);
