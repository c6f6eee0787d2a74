#include "sampling/trigger_notice.h"

#include <inttypes.h>
#include <string.h>

void trigger_notice_put_command(const struct trigger_notice *notice, struct buffer *command)
{
	buffer_printf(command, "alarm %" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%s\t%s\t%s\t%s",
		      notice->time, notice->until, notice->frequency, notice->trigger,
		      notice->snapshot, notice->cgroup, notice->reason);
}

static uint64_t take_number(char **rest)
{
	return strtoull(strsep(rest, "\t") ?: "", NULL, 10);
}

bool trigger_notice_parse(struct trigger_notice *notice, char *argument)
{
	char *last_tab = strrchr(argument, '\t');

	if (!last_tab)
		return false;
	*last_tab = '\0';
	notice->reason = last_tab + 1;
	notice->time = take_number(&argument);
	notice->until = take_number(&argument);
	notice->frequency = take_number(&argument);
	notice->trigger = strsep(&argument, "\t");
	notice->snapshot = strsep(&argument, "\t");
	notice->cgroup = argument;
	return argument != NULL;
}
