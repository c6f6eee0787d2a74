/* Tells the service manager, if one listens on NOTIFY_SOCKET, what the daemon is doing. */
#pragma once

#include "daemon/supervisor.h"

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
	unsigned reloads; /* of the supervisor's, those that have been told */
};

/* Loads libsystemd if there is anyone to tell. A failure is logged, and nobody is told. */
void readiness_open(struct readiness *readiness, const struct log *log);

/* Says that the start has succeeded. */
void readiness_started(struct readiness *readiness, const struct supervisor *supervisor);

/* Tells of a reload, of the sessions' having followed it, and of a stop. Call it on each turn. */
void readiness_follow(struct readiness *readiness, const struct supervisor *supervisor);
