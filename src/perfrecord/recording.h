/* A recording in the manner of `perf record`, from opening its events to its last file. */
#pragma once

#include "perfrecord/record_options.h"
#include "perfrecord/recording_outcome.h"

/*
 * Records until the command ends, the watched tasks have gone, a limit is reached, or SIGINT,
 * SIGTERM, SIGHUP or `stop` arrives. It takes over the signals of the process, which must have no
 * other thread, and leaves SIGUSR2 and SIGPIPE blocked.
 */
int recording_run(struct record_options *options, recording_printer *print,
		  struct recording_outcome *outcome, struct hc_error *error);
