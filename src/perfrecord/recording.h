/* A recording in the manner of `perf record`, from opening its events to its last file. */
#pragma once

#include "perfrecord/record_options.h"

enum recording_voice {
	RECORDING_NOTICE, /* something is not as it was asked for */
	RECORDING_LOG,    /* a whole line that scripts may look for */
};

struct recording_listener {
	void (*hear)(enum recording_voice voice, const char *line, void *context);
	void *context;
};

struct recording_outcome {
	int signal;           /* that asked us to stop, or 0 */
	bool stopped_command; /* it was still running then */
	int command_status;   /* as waitpid() gave it; 0 if there was none */
	bool abandoned; /* its daemon died: the command has had SIGTERM, and was not waited for */
};

/*
 * Records until the command ends, the watched tasks have gone, a limit is reached, or SIGINT,
 * SIGTERM, SIGHUP or `stop` arrives. It takes over the signals of the process, which must have no
 * other thread, and leaves SIGUSR2 and SIGPIPE blocked.
 */
int recording_run(struct record_options *options, const struct recording_listener *listener,
		  struct recording_outcome *outcome, struct hc_error *error);
