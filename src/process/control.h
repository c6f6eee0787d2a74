/*
 * The recorder's side of perf's control protocol: commands arrive on one FIFO, and each that is
 * understood is acknowledged on another, once it has taken effect.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* What an acknowledgement is, its NUL included. */
#define CONTROL_ACK "ack\n"

enum control_verb {
	CONTROL_UNKNOWN, /* gets no acknowledgement */
	CONTROL_ENABLE,
	CONTROL_DISABLE,
	CONTROL_EVLIST,
	CONTROL_SNAPSHOT,
	CONTROL_STOP,
	CONTROL_PING,
	CONTROL_DUMP, /* not in perf: as SIGUSR2, but in order, never merged, and acknowledged */
	CONTROL_COPY, /* not in perf: see perfrecord/ring_copy.h */
	CONTROL_TRIGGER_NOTICE, /* not in perf, and for history alone: see sampling/trigger_notice.h
				 */
	CONTROL_MONITORS,       /* likewise: see settings/monitor_settings.h */
};

struct control_command {
	enum control_verb verb;
	char argument[3072]; /* what follows the verb, trimmed; all of an unknown command */
};

struct control {
	int commands; /* poll it for reading; -1 when closed */
	int acks;     /* -1 if none are wanted */
	bool hung_up; /* the last writer of an `fd:` pipe has gone, so stop polling `commands` */
};

#define CONTROL_CLOSED ((struct control){ .commands = -1, .acks = -1 })

/* Checks the form of "fifo:COMMANDS[,ACKS]" or "fd:COMMANDS[,ACKS]" and opens nothing. */
int control_check(const char *specification, struct hc_error *error);

/* Opens the FIFOs, which must exist, or takes over the descriptors. */
int control_open(struct control *control, const char *specification, struct hc_error *error);
void control_close(struct control *control);

/* Takes the next command, if one is waiting. Never blocks, and never reads past that command. */
bool control_next(struct control *control, struct control_command *command);

/* Never blocks: if nobody has read the last 64 KiB of acknowledgements, this one is not sent. */
void control_ack(const struct control *control);
