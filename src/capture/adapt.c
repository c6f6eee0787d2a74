#include "capture/adapt.h"

#include <string.h>

#include "host/procfs.h"

/* Each remedy is tried on `events->refused`. It returns whether it changed anything, or -1. */

static int use_clock(struct hc_events *events, int code, struct hc_error *error)
{
	struct hc_event *event = events->refused;

	if ((code != ENOENT && code != ENXIO && code != ENODEV) ||
	    event->attr.type != PERF_TYPE_HARDWARE ||
	    event->attr.config != PERF_COUNT_HW_CPU_CYCLES)
		return 0;
	event->attr.type = PERF_TYPE_SOFTWARE;
	event->attr.config = PERF_COUNT_SW_CPU_CLOCK;
	event->attr.precise_ip = 0;
	if (event->fixed & FIXED_NAME)
		return 1;

	const char *rest = event->name + strcspn(event->name, ":/");

	/* A clock has no precision to boast of. */
	if (*rest == ':' && !rest[1 + strspn(rest + 1, "pP")])
		rest = "";
	return event_rename(event, error, "cpu-clock%s", rest) < 0 ? -1 : 1;
}

static int leave_out_kernel(struct hc_events *events, int code, struct hc_error *error)
{
	struct hc_event *event = events->refused;

	if (code != EACCES || event->attr.exclude_kernel || (event->fixed & FIXED_LEVELS) ||
	    procfs_kernel_setting("perf_event_paranoid", 2) <= 1)
		return 0;
	event->attr.exclude_kernel = event->attr.exclude_hv = 1;
	if ((event->fixed & FIXED_NAME) || event->attr.type == PERF_TYPE_TRACEPOINT)
		return 1;

	bool joins_others = event->attr.type != PERF_TYPE_BREAKPOINT && strpbrk(event->name, ":/");

	return event_rename(event, error, "%s%su", event->name, joins_others ? "" : ":") < 0 ? -1
											     : 1;
}

/* Recent kernels refuse a user the kernel's frames, even for an event that can have none. */
static int leave_out_kernel_frames(struct hc_events *events, int code,
				   UNUSED struct hc_error *error)
{
	struct perf_event_attr *attr = &events->refused->attr;

	if (code != EACCES || !attr->exclude_kernel || attr->exclude_callchain_kernel ||
	    !(attr->sample_type & PERF_SAMPLE_CALLCHAIN))
		return 0;
	attr->exclude_callchain_kernel = 1;
	return 1;
}

static int split_weak_group(struct hc_events *events, int code, UNUSED struct hc_error *error)
{
	struct hc_event *leader = events->refused->leader;

	if (code != EINVAL || leader == events->refused || !leader->weak_group)
		return 0;
	array_for_each(item, &events->list) {
		struct hc_event *event = *item;

		if (event->leader != leader)
			continue;
		event->leader = event;
		event->attr.read_format &= ~(uint64_t)PERF_FORMAT_GROUP;
		if (event->attr.sample_period == 0) {
			event->attr.freq = leader->attr.freq;
			event->attr.sample_period = leader->attr.sample_period;
		}
	}
	return 1;
}

static const struct {
	int (*apply)(struct hc_events *events, int code, struct hc_error *error);
	const char *notice; /* NULL if nothing is lost */
} remedies[] = {
	{ use_clock, "this machine cannot count cycles; sampling cpu-clock instead" },
	{ leave_out_kernel,
	  "sampling user mode only, as kernel.perf_event_paranoid demands; run as "
	  "root to see the kernel too" },
	{ leave_out_kernel_frames, NULL },
	{ split_weak_group, "the events of a weak group cannot run together; opening each alone" },
};

int events_open_adapting(struct hc_events *events, const struct hc_target *target,
			 void (*notify)(const char *message, void *context), void *context,
			 struct hc_error *error)
{
	bool used[LENGTH(remedies)] = { 0 };
	struct hc_error failure;

	/* No remedy applies twice to one event, so this ends. */
	while (hc_events_open(events, target, &failure) < 0) {
		int changed = 0;

		for (size_t index = 0; events->refused && !changed && index < LENGTH(remedies);
		     index++) {
			changed = remedies[index].apply(events, failure.code, &failure);
			used[index] |= changed > 0;
		}
		if (changed <= 0)
			return error_set(error, failure.code, "%s", failure.message);
	}
	for (size_t index = 0; notify && index < LENGTH(remedies); index++)
		if (used[index] && remedies[index].notice)
			notify(remedies[index].notice, context);
	return 0;
}
