#include "sampling/trigger_notice.h"

#include "base/macros.h"

struct message trigger_notice_encode(const struct trigger_notice *notice)
{
	const char *texts[] = { notice->trigger, notice->snapshot, notice->reason, notice->cgroup };
	struct message message = { .kind = MESSAGE_TRIGGER,
				   .numbers = { notice->time, notice->until, notice->frequency } };

	for (size_t i = 0; i < LENGTH(texts); i++)
		message_set_text(&message, i, texts[i]);
	return message;
}

struct trigger_notice trigger_notice_decode(const struct message *message)
{
	return (struct trigger_notice){
		.time = message->numbers[0],
		.until = message->numbers[1],
		.frequency = message->numbers[2],
		.trigger = message_text(message, 0),
		.snapshot = message_text(message, 1),
		.reason = message_text(message, 2),
		.cgroup = message_text(message, 3),
	};
}
