#include "daemon/channel.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "record/control.h"

enum {
	PIPE_CAPACITY = 16 * PIPE_BUF
};

static int make_fifo(int directory, const char *name, struct hc_error *error)
{
	int fifo = -1;

	unlinkat(directory, name, 0);
	if (mkfifoat(directory, name, 0600) == 0)
		fifo = openat(directory, name, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW);
	return fifo < 0 ? error_system(error, "cannot make the FIFO %s", name) : fifo;
}

int channel_open(struct channel *channel, int directory, struct hc_error *error)
{
	*channel = CHANNEL_CLOSED;
	if ((channel->commands = make_fifo(directory, "control", error)) < 0 ||
	    (channel->acks = make_fifo(directory, "ack", error)) < 0) {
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
