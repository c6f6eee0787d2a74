#include "collect/counters/attribution.h"

#include <sys/syscall.h>

#include "capture/refusal.h"

void descriptor_list_close(descriptor_list *opened)
{
	array_for_each(descriptor, opened)
		close(*descriptor);
	array_free(opened);
}

void attribution_close(struct attribution *attribution)
{
	if (!attribution)
		return;
	descriptor_list_close(&attribution->opened);
	attribution->operations->close(attribution);
}

struct perf_event_attr attribution_counting(const struct hc_event *event)
{
	struct perf_event_attr attr = event->attr;

	attr.size = sizeof(attr);
	attr.sample_period = attr.sample_type = attr.read_format = attr.branch_sample_type = 0;
	attr.freq = attr.inherit = attr.disabled = attr.precise_ip = attr.write_backward = 0;
	attr.use_clockid = attr.clockid = 0;
	return attr;
}

static bool is_absent(const struct hc_event *event, int code)
{
	uint32_t type = event->attr.type;

	return !event->probed &&
	       (code == ENOENT || code == ENXIO || code == ENODEV || code == EOPNOTSUPP ||
		(code == EINVAL && type == PERF_TYPE_HW_CACHE));
}

int attribution_open_counter(descriptor_list *opened, const struct hc_event *event,
			     const struct perf_event_attr *attr, int cpu, int group,
			     struct hc_error *error)
{
	if (!pmu_cpus_have(&event->cpus, cpu))
		return NO_SUCH_COUNTER;

	AUTO_CLOSE int descriptor =
		(int)syscall(SYS_perf_event_open, attr, -1, cpu, group, PERF_FLAG_FD_CLOEXEC);
	struct place place = { .cpu = cpu, .tid = -1, .cgroup = -1 };

	if (descriptor < 0)
		return is_absent(event, errno) ? NO_SUCH_COUNTER
					       : explain_refusal(event, &place, errno, error);
	if (!array_append(opened, descriptor))
		return error_memory(error);
	return take_descriptor(&descriptor);
}
