#include "sampling/trigger_notice.h"

#include <inttypes.h>
#include <string.h>

void alarm_put_command(const struct alarm *alarm, struct buffer *command)
{
	buffer_printf(command, "alarm %" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%s\t%s\t%s\t%s",
		      alarm->time, alarm->until, alarm->frequency, alarm->trigger, alarm->snapshot,
		      alarm->cgroup, alarm->reason);
}

static uint64_t take_number(char **rest)
{
	return strtoull(strsep(rest, "\t") ?: "", NULL, 10);
}

bool alarm_parse(struct alarm *alarm, char *argument)
{
	char *last_tab = strrchr(argument, '\t');

	if (!last_tab)
		return false;
	*last_tab = '\0';
	alarm->reason = last_tab + 1;
	alarm->time = take_number(&argument);
	alarm->until = take_number(&argument);
	alarm->frequency = take_number(&argument);
	alarm->trigger = strsep(&argument, "\t");
	alarm->snapshot = strsep(&argument, "\t");
	alarm->cgroup = argument;
	return argument != NULL;
}
