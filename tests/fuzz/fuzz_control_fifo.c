/* The commands on a session's FIFO, with their arguments. */
#include "fuzz.h"
#include "perfrecord/ring_copy.h"
#include "process/control.h"
#include "sampling/trigger_notice.h"

static bool is_understood(struct control_command *command)
{
	struct ring_copy_names names;
	struct trigger_notice notice;

	if (command->verb == CONTROL_COPY) {
		if (!ring_copy_name(&names, command->argument))
			return false;
		require(!strchr(names.partial, '/') && !strchr(names.copy, '/') &&
			!strchr(names.refusal, '/'));
	} else if (command->verb == CONTROL_TRIGGER_NOTICE) {
		if (!trigger_notice_parse(&notice, command->argument))
			return false;
		fuzz_touch(notice.trigger);
		fuzz_touch(notice.snapshot);
		fuzz_touch(notice.cgroup);
		fuzz_touch(notice.reason);
	}
	return command->verb != CONTROL_UNKNOWN;
}

bool fuzz_one(struct reader input)
{
	struct control control = { open(fuzz_file(input), O_RDONLY | O_CLOEXEC), .acks = -1 };
	struct control_command command;
	bool understood = true;

	while (!control.hung_up)
		if (control_next(&control, &command))
			understood &= is_understood(&command);
	control_close(&control);
	return understood;
}

void fuzz_seeds(void)
{
	AUTO_BUFFER struct buffer seed = { 0 };

	buffer_printf(&seed, "enable cycles\r\nevlist -v%cping\ncopy 12\n", '\0');
	trigger_notice_put_command(
		&(struct trigger_notice){ 1, 2, 999, "stall", "x.hindcast", "/a", "cpu" }, &seed);
	fuzz_seed(seed.data, seed.size);
}
