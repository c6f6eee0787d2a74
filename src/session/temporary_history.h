/*
 * A history session with no daemon, for a command that wants to watch a host where none runs. It
 * keeps its store in a private temporary base, and dies with the process that started it.
 */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/error.h"

/* Start with a zeroed one. */
struct temporary_history {
	char base[PATH_MAX]; /* "" until it is made */
	pid_t pid;           /* 0 once it has ended */
	int lifeline;
};

#define AUTO_TEMPORARY_HISTORY CLEANUP(temporary_history_stop)

/* Records `cgroup`, a path or glob, with `event`. NULL is history's default for either. */
int temporary_history_start(struct temporary_history *temporary, const char *cgroup,
			    const char *event, struct hc_error *error);

/* Fails, with the session's last words, the first time that it is found to have ended. */
int temporary_history_check(struct temporary_history *temporary, struct hc_error *error);

/* Ends the session and removes all that it wrote. */
void temporary_history_stop(struct temporary_history *temporary);
