#include "process/channel.h"

#include <limits.h>
#include <stdio.h>

#include "base/own_files.h"
#include "process/control.h"

enum {
	PIPE_CAPACITY = 16 * PIPE_BUF
};

int channel_open(struct channel *channel, int directory, struct hc_error *error)
{
	*channel = CHANNEL_CLOSED;
	if ((channel->commands = own_fifo_create(directory, "control", error)) < 0 ||
	    (channel->acks = own_fifo_create(directory, "ack", error)) < 0) {
		channel_close(channel);
		return -1;
	}
	return 0;
}

void channel_close(struct channel *channel)
{
	close_descriptor(&channel->commands);
	close_descriptor(&channel->acks);
	channel->owed = 0;
}

bool channel_send(struct channel *channel, const char *command, uint64_t deadline)
{
	char unread[PIPE_CAPACITY];

	/* An answer that came too late, or that a script left behind, must not pass for this one.
	 */
	if (channel->owed == 0) {
		TEMP_FAILURE_RETRY(read(channel->acks, unread, sizeof(unread)));
		channel->owed_until = 0;
	}
	if (dprintf(channel->commands, "%s\n", command) < 0)
		return false;
	channel->owed++;
	channel->owed_until = MAX(channel->owed_until, deadline);
	return true;
}

void channel_receive(struct channel *channel, uint64_t now)
{
	char ack[sizeof(CONTROL_ACK)];

	for (; channel->owed > 0 && read(channel->acks, ack, sizeof(ack)) > 0; channel->owed--)
		channel->received++;
	if (now >= channel->owed_until)
		channel->owed = 0;
}
