#include "doctor/checks.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>

#define CONTAINER_AS_ROOT "docker run --privileged --pid=host --cgroupns=host IMAGE"

void finding_set(struct finding *finding, enum verdict verdict, const char *format, ...)
{
	va_list values;

	finding->verdict = verdict;
	va_start(values, format);
	vsnprintf(finding->detail, sizeof(finding->detail), format, values);
	va_end(values);
}

void finding_advise(struct finding *finding, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	vsnprintf(finding->remedy, sizeof(finding->remedy), format, values);
	va_end(values);
}

/* Root that lacks a privilege is in a container. */
void finding_advise_privileges(struct finding *finding)
{
	finding_advise(finding, "%s", geteuid() == 0 ? CONTAINER_AS_ROOT : AS_ROOT);
}

const char *shell_quote(struct buffer *word, const char *text)
{
	buffer_put(word, "'", 1);
	for (; *text; text++)
		buffer_put(word, *text == '\'' ? "'\\''" : text, *text == '\'' ? 4 : 1);
	buffer_put(word, "'", 1);
	return buffer_text(word);
}

int try_attributes(struct perf_event_attr *attributes, int target, int cpu, unsigned long flags)
{
	AUTO_CLOSE int event = (int)syscall(SYS_perf_event_open, attributes, target, cpu, -1,
					    flags | PERF_FLAG_FD_CLOEXEC);

	return event < 0 ? errno : 0;
}

int try_event(uint32_t type, uint64_t config, bool all_tasks)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = type,
		.config = config,
		.disabled = 1,
		.exclude_kernel = !all_tasks,
		.exclude_hv = !all_tasks,
	};

	return try_attributes(&attributes, all_tasks ? -1 : 0, all_tasks ? sched_getcpu() : -1, 0);
}
