#include "host/cpus.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"

/* The CPU number at `text`, which moves past it; or -1. */
static long take_cpu(const char **text)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return -1;

	long cpu = strtol(*text, &end, 10);

	*text = end;
	return cpu < CPU_LIMIT ? cpu : -1;
}

static bool mark_ranges(const char *text, bool listed[CPU_LIMIT])
{
	for (;; text++) {
		long first = take_cpu(&text);
		long last = first;

		if (*text == '-') {
			text++;
			last = take_cpu(&text);
		}
		if (first < 0 || last < first)
			return false;
		while (first <= last)
			listed[first++] = true;
		if (*text != ',')
			return text[strspn(text, "\n")] == '\0';
	}
}

int cpu_list_parse(const char *text, cpu_list *cpus, struct hc_error *error)
{
	bool listed[CPU_LIMIT] = { 0 };

	if (!mark_ranges(text, listed))
		return error_set(error, EINVAL, "'%s' is not a list of CPUs; write it like 0,2-3",
				 text);
	cpus->count = 0;
	for (int cpu = 0; cpu < CPU_LIMIT; cpu++)
		if (listed[cpu] && !array_append(cpus, cpu))
			return error_memory(error);
	return 0;
}

int cpu_list_online(cpu_list *cpus, struct hc_error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (file_read(AT_FDCWD, CPUS_ONLINE_PATH, 1 << 16, &text, error) < 0)
		return -1;
	return cpu_list_parse(text.data, cpus, error);
}
