/*
 * A history session with no daemon, for a command that wants to watch a host where none runs. It
 * keeps its store in a private temporary base, and dies with the process that started it.
 */
#pragma once

#include "session/session.h"

/* Start with a zeroed one. */
struct temporary_history {
	struct site site; /* its base is "" until that is made */
	bool has_ended;
};

#define AUTO_TEMPORARY_HISTORY CLEANUP(temporary_history_stop)

/* Records `cgroup`, a path or glob, with `event`. NULL is history's default for either. */
int temporary_history_start(struct temporary_history *temporary, const char *cgroup,
			    const char *event, struct hc_error *error);

/* Fails, with the session's reason, the first time that it is found to have ended. */
int temporary_history_check(struct temporary_history *temporary, struct hc_error *error);

/* Ends the session and removes all that it wrote. */
void temporary_history_stop(struct temporary_history *temporary);
