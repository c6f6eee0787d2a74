/*
 * When a session is started, stopped and started again. It is given events and the monotonic time,
 * and says what to do; session.c makes the system calls.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NEVER UINT64_MAX

enum session_state {
	SESSION_ENDED,    /* it has not begun, or has finished its work and stays so */
	SESSION_STARTING, /* it has not yet answered */
	SESSION_RUNNING,
	SESSION_STOPPING,
	SESSION_FAILED, /* it starts again at `deadline` */
};

enum supervision_event {
	ON_NEW_PLAN, /* the config has it for the first time, or with other settings */
	ON_SAME_PLAN,
	ON_REMOVAL, /* from the config, or the daemon is stopping */
	ON_FILES_LOST,
	ON_BASE_REPAIRED,
	ON_ANSWER,
	ON_EXIT,    /* its work is done */
	ON_FAILURE, /* it has crashed, or could not be started */
	ON_TIME,
	SUPERVISION_EVENT_COUNT
};

enum supervision_action {
	DO_NOTHING,
	DO_START,
	DO_ASK_TO_STOP,
	DO_TERMINATE,
	DO_KILL,
};

/* A zeroed one has not begun. */
struct supervision {
	enum session_state state;
	bool wanted;       /* the config has it */
	bool terminated;   /* in this attempt to stop it, so SIGKILL is next */
	uint64_t since;    /* when it was last started, or went down */
	uint64_t deadline; /* of a restart, or of a harder way to stop it; else NEVER */
	unsigned restarts;
	unsigned failures; /* in a row */
};

enum supervision_action supervision_step(struct supervision *supervision,
					 enum supervision_event event, uint64_t now);
