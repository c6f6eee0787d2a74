/* How a process that the daemon runs hears from it: by its FIFO, or by a signal to end. */
#pragma once

#include "process/control.h"

struct commands {
	struct control control;
	int signals;
	int either; /* readable when either of the others is */
};

#define COMMANDS_CLOSED ((struct commands){ CONTROL_CLOSED, -1, -1 })

/* In the session's directory. It blocks the signals that end a process, so start threads later. */
int commands_open(struct commands *commands, struct hc_error *error);
void commands_close(struct commands *commands);
