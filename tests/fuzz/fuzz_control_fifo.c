/* What a child and the daemon read: lines on a session's FIFO, or else messages. */
#include "fuzz.h"
#include "history/storage_message.h"
#include "perfrecord/ring_copy.h"
#include "process/control.h"
#include "sampling/trigger_notice.h"

static bool is_understood(const struct message *message)
{
	struct ring_copy_names names;

	require(message->kind < MESSAGE_KIND_COUNT);
	if (message->kind == MESSAGE_COPY) {
		if (!ring_copy_name(&names, message_text(message, 0)))
			return false;
		require(!strchr(names.partial, '/') && !strchr(names.copy, '/') &&
			!strchr(names.refusal, '/'));
	} else if (message->kind == MESSAGE_TRIGGER) {
		struct trigger_notice notice = trigger_notice_decode(message);
		struct message again = trigger_notice_encode(&notice);

		require(strcmp(trigger_notice_decode(&again).cgroup, notice.cgroup) == 0);
	} else if (message->kind == MESSAGE_STORAGE) {
		struct storage_state state = storage_state_decode(message);

		fuzz_touch(state.failure.message);
	}
	return message->kind != MESSAGE_UNKNOWN;
}

bool fuzz_one(struct reader input)
{
	struct control control = CONTROL_CLOSED;
	int *source = reader_u8(&input) & 1 ? &control.channel : &control.commands;
	struct message message;
	bool understood = true;

	*source = open(fuzz_file(input), O_RDONLY | O_CLOEXEC);
	while (*source >= 0)
		if (control_next(&control, &message))
			understood &= is_understood(&message);
	return understood;
}

void fuzz_seeds(void)
{
	static const char lines[] = "0enable cycles\r\nevlist -v\0ping\ncopy 12\n";
	const struct message messages[] = {
		trigger_notice_encode(
			&(struct trigger_notice){ 1, 2, 999, "stall", "x.hindcast", "/a", "cpu" }),
		storage_state_encode(
			&(struct storage_state){ .max_size = 2048, .failure.message = "No space" }),
	};

	fuzz_seed(lines, sizeof(lines));
	for (size_t i = 0; i < LENGTH(messages); i++) {
		AUTO_BUFFER struct buffer seed = { 0 };

		buffer_put(&seed, &messages[i], offsetof(struct message, texts) + 32);
		fuzz_seed_with(1, &seed);
	}
}
