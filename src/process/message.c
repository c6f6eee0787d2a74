#include "process/message.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/macros.h"

const char *message_text(const struct message *message, size_t index)
{
	size_t start = 0;

	while (index-- > 0)
		start = MIN(start + strlen(message->texts + start) + 1, sizeof(message->texts) - 1);
	return message->texts + start;
}

void message_set_text(struct message *message, size_t index, const char *text)
{
	size_t start = (size_t)(message_text(message, index) - message->texts);

	snprintf(message->texts + start, sizeof(message->texts) - start, "%s", text);
}

bool message_send(int channel, const struct message *message)
{
	size_t size = sizeof(*message);

	while (size > 1 && ((const char *)message)[size - 1] == 0)
		size--;
	return write(channel, message, size) > 0;
}

bool message_receive(int *channel, struct message *message)
{
	ssize_t size;

	*message = (struct message){ 0 };
	if (*channel < 0)
		return false;
	/* A peer that exits with a message unread is told of once, ahead of what it had sent. */
	do
		size = read(*channel, message, sizeof(*message) - 1);
	while (size < 0 && errno == ECONNRESET);
	if (size == 0)
		close_descriptor(channel);
	if (message->kind >= MESSAGE_KIND_COUNT)
		message->kind = MESSAGE_UNKNOWN;
	return size > 0;
}
