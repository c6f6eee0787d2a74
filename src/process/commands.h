/* The requests and the signals to end of a process that the daemon runs, behind one descriptor. */
#pragma once

#include "process/control.h"

struct commands {
	struct control control;
	int signals;
	int any;           /* readable when commands_next() has work */
	bool told_to_stop; /* by a signal, or by a request that commands_next() has given out */
};

#define COMMANDS_CLOSED ((struct commands){ CONTROL_CLOSED, -1, -1, false })

/* In the session's directory. It blocks the signals that end a process, so start threads later. */
int commands_open(struct commands *commands, struct hc_error *error);
void commands_close(struct commands *commands);

/* Makes `any` readable when that descriptor is. -1 fails, with errno as the cause. */
int commands_watch(const struct commands *commands, int descriptor, struct hc_error *error);

/* As control_next(). */
bool commands_next(struct commands *commands, struct message *request);
