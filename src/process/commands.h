/* How a process that the daemon runs hears from it: by its FIFO, or by a signal to end. */
#pragma once

#include "process/control.h"

struct inbox {
	struct control control;
	int signals;
	int either; /* readable when either of the others is */
};

#define INBOX_CLOSED ((struct inbox){ CONTROL_CLOSED, -1, -1 })

/* In the session's directory. It blocks the signals that end a process, so start threads later. */
int inbox_open(struct inbox *inbox, struct hc_error *error);
void inbox_close(struct inbox *inbox);
