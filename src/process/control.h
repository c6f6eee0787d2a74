/*
 * How a process takes requests. The daemon's come on its channel. Anyone else's come by perf's
 * protocol: lines on one FIFO, each acknowledged on another. A reply goes back the way that its
 * request came, so the daemon and a script never get each other's.
 */
#pragma once

#include "base/error.h"
#include "process/message.h"

/* The FIFOs that the daemon makes in a child's working directory. */
#define CONTROL_FIFO "control"
#define CONTROL_ACK_FIFO "ack"
#define CONTROL_OF_CHILD "fifo:" CONTROL_FIFO "," CONTROL_ACK_FIFO

struct control {
	int channel;  /* poll it for reading; -1 without a daemon */
	int commands; /* likewise; -1 when closed, or when the last writer of an `fd:` has gone */
	int acks;     /* -1 if none are wanted */
};

#define CONTROL_CLOSED ((struct control){ -1, -1, -1 })

/* Checks the form of "fifo:COMMANDS[,ACKS]" or "fd:COMMANDS[,ACKS]" and opens nothing. */
int control_check(const char *specification, struct hc_error *error);

/*
 * Opens the FIFOs, which must exist, or takes over the descriptors. If standard input is the
 * channel of process/child.h, it takes that too, and leaves /dev/null there. Close it in any case.
 */
int control_open(struct control *control, const char *specification, struct hc_error *error);
void control_close(struct control *control);

/* Takes the next request, if one is waiting. Never blocks, and never reads past that request. */
bool control_next(struct control *control, struct message *request);

/*
 * Answers the request with that id; NULL stands for MESSAGE_DONE. On the FIFO each reply is the
 * same acknowledgement, which is left out if nobody has read the last 64 KiB of them.
 */
void control_reply(const struct control *control, uint32_t id, struct message *reply);
