/* The daemon's life: claim the base, start the sessions, serve, and stop. */
#pragma once

#include "daemon/supervisor.h"

/* Both take a prepared supervisor and its config. If history cannot start, nothing stays. */

/* Runs until told to stop, and logs to standard error. */
int daemon_run(struct supervisor *supervisor, const struct config *config, bool as_perf,
	       struct hc_error *error);

/*
 * Runs in the background, logging to BASE/output, and returns once every session has started or
 * failed. `warnings` gets a line for each that failed.
 */
int daemon_start(struct supervisor *supervisor, const struct config *config, bool as_perf,
		 struct buffer *warnings, struct hc_error *error);
