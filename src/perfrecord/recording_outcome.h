/* What a recording tells its caller, while it runs and at its end. */
#pragma once

#include <stdbool.h>

enum recording_message {
	RECORDING_NOTICE, /* something is not as it was asked for */
	RECORDING_LOG,    /* a whole line that scripts may look for */
};

typedef void recording_printer(enum recording_message kind, const char *line);

struct recording_outcome {
	int signal;           /* that asked us to stop, or 0 */
	bool stopped_command; /* it was still running then */
	int command_status;   /* as waitpid() gave it; 0 if there was none */
	bool abandoned; /* its daemon died: the command has had SIGTERM, and was not waited for */
};
