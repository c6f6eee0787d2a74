/*
 * All that the daemon and its children say to each other. A message is one packet, so it arrives
 * whole or not at all. Neither end ever waits: a channel that is full refuses the message.
 *
 * After an upgrade an older daemon may start a newer child. So kinds, numbers and texts are only
 * ever appended, and what the sender does not know of reads as zero or "".
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum message_kind {
	MESSAGE_UNKNOWN, /* gets no reply */

	/* Replies, with their request's id. The text is a dump's name and range, or why not. */
	MESSAGE_DONE,
	MESSAGE_DECLINED, /* the child is not one that does this */
	MESSAGE_FAILED,

	/* Requests. Each is answered once it has taken effect. */
	MESSAGE_PING, /* a child is ready when it has answered its first */
	MESSAGE_STOP,
	MESSAGE_DUMP,     /* as SIGUSR2, but in order, and never merged */
	MESSAGE_MONITORS, /* read them again: see settings/monitor_settings.h */
	MESSAGE_TRIGGER,  /* one has fired: see sampling/trigger_notice.h */

	/* Requests that only others make, on the control FIFO. The text is their argument. */
	MESSAGE_ENABLE,
	MESSAGE_DISABLE,
	MESSAGE_EVLIST,
	MESSAGE_SNAPSHOT,
	MESSAGE_COPY, /* answered with a file: see perfrecord/ring_copy.h */

	/* Unasked. */
	MESSAGE_STORAGE, /* the state of history's disk: see history/storage_message.h */
	MESSAGE_WARNING, /* from a new daemon, to the command that started it */

	MESSAGE_KIND_COUNT
};

enum {
	MESSAGE_NUMBERS = 15
};

struct message {
	uint32_t kind;
	uint32_t id; /* of a request of the daemon's, from 1; else 0 */
	uint64_t numbers[MESSAGE_NUMBERS];
	char texts[PIPE_BUF - (1 + MESSAGE_NUMBERS) * sizeof(uint64_t)]; /* each ends with a NUL */
};

/* Set them in order, in a message that has none yet. What does not fit is cut off. */
void message_set_text(struct message *message, size_t index, const char *text);
const char *message_text(const struct message *message, size_t index);

/* False if the channel is full or closed. */
bool message_send(int channel, const struct message *message);

/* Takes the next one, or gives zeros. Once the other end has gone, it closes the channel. */
bool message_receive(int *channel, struct message *message);
