/* One supervised process: started, stopped without waiting, and started again if it crashes. */
#pragma once

#include "history/disk_report.h"
#include "process/channel.h"
#include "process/log.h"
#include "settings/config.h"

#define NEVER UINT64_MAX

enum session_state {
	SESSION_STARTING, /* it has not yet answered a ping */
	SESSION_RUNNING,
	SESSION_STOPPING,
	SESSION_FAILED, /* it starts again at `deadline` */
	SESSION_ENDED,  /* it finished its work, and stays so */
};

/* What the sessions of one daemon share. */
struct site {
	char executable[PATH_MAX];
	char base[PATH_MAX];
	char resctrl[PATH_MAX]; /* "" for the usual place */
	int directory;          /* the base */
	gid_t group;            /* that may read history, or NO_GROUP */
	struct log log;
	monitor_rules monitors; /* history's */
};

/* Times are on the monotonic clock. */
struct session {
	const struct site *site;
	struct plan plan;
	bool wanted; /* false once it has been dismissed */

	enum session_state state;
	uint64_t since;         /* when it was last started, or went down */
	uint64_t deadline;      /* of the next step: a restart, or a harder way to stop it */
	struct hc_error reason; /* why it last went down */
	unsigned restarts;
	unsigned failures; /* in a row */
	int next_signal;

	pid_t pid; /* 0 while it is down, and the descriptors are then closed */
	int lifeline;
	int directory;
	struct log output;
	struct channel channel;
	struct disk_report disk_report; /* history's */
	off_t dump_mark; /* where in `output` to look for the awaited dump; -1 if there is none */
};

/* Starts a session. One that cannot start is returned as failed; NULL means no memory. */
struct session *session_new(const struct site *site, const struct plan *plan);

/* Any process that it still has is told to end, and is not waited for. */
void session_free(struct session *session);

/* Follows a new config: restarts if the plan differs or the session has failed. */
void session_follow(struct session *session, const struct plan *plan);

/* Whether it is up, and its directory or the FIFO for its commands has been removed. */
bool session_has_lost_files(const struct session *session);

/* Starts it afresh if it has lost its files, or has failed, perhaps for the lack of them. */
void session_restore(struct session *session);

/* Begins to stop it for good. It may be freed once `pid` is 0. */
void session_dismiss(struct session *session, const char *why);

/* Takes in answers and the process's exit, and takes the step that is due. Never blocks. */
void session_advance(struct session *session, uint64_t now);

/* Whether it is listed and takes commands. */
static inline bool session_is_up(const struct session *session)
{
	return session->state == SESSION_STARTING || session->state == SESSION_RUNNING;
}
