#include "history/storage_message.h"

#include <fcntl.h>

int storage_fifo_open(void)
{
	/* As a reader too, so that the daemon's death raises no SIGPIPE. */
	int fifo = open(STORAGE_FIFO, O_RDWR | O_CLOEXEC | O_NOFOLLOW);

	/* Each write is then a packet. */
	fcntl(fifo, F_SETFL, O_NONBLOCK | O_DIRECT);
	return fifo;
}

struct message storage_state_encode(const struct storage_state *state)
{
	const struct unwritten *unwritten = &state->unwritten;
	struct message message = {
		.kind = MESSAGE_STORAGE,
		.numbers = { state->max_size, state->complete_until, unwritten->held_size,
			     (uint64_t)unwritten->held_ns, unwritten->dropped_samples,
			     unwritten->disk.is_full, unwritten->disk.freed.size,
			     (uint64_t)unwritten->disk.freed.samples_ns,
			     (uint64_t)state->failure.code },
	};

	message_set_text(&message, 0, state->failure.message);
	return message;
}

struct storage_state storage_state_decode(const struct message *message)
{
	const uint64_t *numbers = message->numbers;
	struct storage_state state = {
		.max_size = numbers[0],
		.complete_until = numbers[1],
		.unwritten.held_size = numbers[2],
		.unwritten.held_ns = (int64_t)numbers[3],
		.unwritten.dropped_samples = numbers[4],
		.unwritten.disk.is_full = numbers[5],
		.unwritten.disk.freed.size = numbers[6],
		.unwritten.disk.freed.samples_ns = (int64_t)numbers[7],
	};

	error_set(&state.failure, (int)numbers[8], "%s", message_text(message, 0));
	return state;
}
