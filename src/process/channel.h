/*
 * The daemon's side of a session's FIFOs. Scripts use the same pair, so the daemon takes
 * acknowledgements only while it is owed one.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* How a session is told of the FIFOs, which are in its working directory. */
#define CHANNEL_SPECIFICATION "fifo:control,ack"

struct channel {
	int commands;
	int acks; /* poll it while `owed` is not 0 */
	uint64_t received;
	unsigned owed;
	uint64_t owed_until;
};

#define CHANNEL_CLOSED ((struct channel){ .commands = -1, .acks = -1 })

/* Makes both FIFOs anew. What is sent waits in them until the session opens them. */
int channel_open(struct channel *channel, int directory, struct hc_error *error);
void channel_close(struct channel *channel);

/* Sends a command, and expects its answer until `deadline`. False if the FIFO is full. */
bool channel_send(struct channel *channel, const char *command, uint64_t deadline);

/* Counts the answers that have come. */
void channel_receive(struct channel *channel, uint64_t now);
