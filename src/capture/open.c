/* perf_event_open for a whole list. */
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "capture/events.h"
#include "capture/options.h"
#include "capture/refusal.h"
#include "host/cgroupfs.h"
#include "host/procfs.h"

static int descriptor_at(const struct hc_event *event, const struct place *place)
{
	array_for_each(open, &event->descriptors)
		if (open->cpu_index == place->cpu_index && open->tid == place->tid)
			return open->descriptor;
	return -1;
}

static int open_descriptor(struct perf_event_attr *attr, const struct place *place, int group)
{
	bool in_cgroup = place->cgroup >= 0;

	return (int)syscall(SYS_perf_event_open, attr, in_cgroup ? place->cgroup : place->tid,
			    place->cpu, group,
			    PERF_FLAG_FD_CLOEXEC | (in_cgroup ? PERF_FLAG_PID_CGROUP : 0));
}

/* PMUs refuse a precision with all sorts of errors, so any failure is worth a try with less. */
static int open_precisely(struct hc_event *event, const struct place *place, int group)
{
	unsigned wanted = event->attr.precise_ip;
	bool may_lower = event->any_precision && !event->descriptors.count;
	int descriptor;

	while ((descriptor = open_descriptor(&event->attr, place, group)) < 0 && may_lower &&
	       event->attr.precise_ip)
		event->attr.precise_ip--;
	if (descriptor < 0)
		event->attr.precise_ip = wanted;
	return descriptor;
}

/* Succeeds, with no descriptor, for a thread that has gone. */
static int open_at(struct hc_event *event, const struct place *place, struct hc_error *error)
{
	bool leads = event->leader == event;
	int group = leads ? -1 : descriptor_at(event->leader, place);
	struct event_descriptor open = { .cpu_index = place->cpu_index, .tid = place->tid };

	if (!leads && group < 0)
		return 0;

	AUTO_CLOSE int descriptor = open_precisely(event, place, group);

	if (descriptor < 0)
		return errno == ESRCH ? 0 : explain_refusal(event, place, errno, error);
	if (ioctl(descriptor, PERF_EVENT_IOC_ID, &open.id) < 0)
		return error_system(error, "cannot get the id of %s", event->name);
	if (event->filter && ioctl(descriptor, PERF_EVENT_IOC_SET_FILTER, event->filter) < 0)
		return error_set(error, errno,
				 "the kernel refuses the filter '%s' for %s; a filter compares a "
				 "tracepoint's own fields, like prev_pid==1",
				 event->filter, event->name);
	if (!array_reserve(&event->descriptors, event->descriptors.count + 1))
		return error_memory(error);
	open.descriptor = take_descriptor(&descriptor);
	event->descriptors.items[event->descriptors.count++] = open;
	return 0;
}

static int open_cgroup(const char *path, const struct hc_target *target, struct hc_error *error)
{
	struct cgroup_layout layout;

	if (target->thread_count)
		return error_set(error, EINVAL,
				 "cannot watch both threads and the cgroup %s; choose one", path);
	if (cgroup_layout_read(PROCFS_ROOT, &layout, error) < 0)
		return -1;
	return cgroup_open(&layout.sampled, path, error);
}

/* The kernel checks the attributes before the group, so this opens nothing either way. */
static bool kernel_counts_drops(void)
{
	struct perf_event_attr attr = { .size = PERF_ATTR_SIZE_VER0,
					.exclude_kernel = 1,
					.read_format = PERF_FORMAT_LOST };

	return syscall(SYS_perf_event_open, &attr, 0, -1, INT_MAX, 0) < 0 && errno == EBADF;
}

/* No larger than need be, since a reader of perf.data may refuse a size that it does not know. */
static uint32_t size_in_use(const struct hc_event *event)
{
	size_t size = sizeof(event->room);

	while (size > PERF_ATTR_SIZE_VER7 && !event->room[size - 1])
		size--;
	return roundup(size, 8);
}

/* If such an event's samples carry their period, the kernel samples every hit regardless. */
static bool skips_hits_in_software(const struct perf_event_attr *attr)
{
	return !attr->freq && attr->sample_period > 1 && !event_is_clock(attr) &&
	       attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE &&
	       attr->type != PERF_TYPE_RAW;
}

static void complete_attributes(struct hc_event *event)
{
	struct perf_event_attr *attr = &event->attr;

	attr->size = size_in_use(event);
	attr->disabled = event->leader == event;
	attr->sample_id_all = 1;
	attr->sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID;
	if (!(event->fixed & FIXED_TIME))
		attr->sample_type |= PERF_SAMPLE_TIME;
	if (skips_hits_in_software(attr))
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
	if (kernel_counts_drops())
		attr->read_format |= PERF_FORMAT_ID | PERF_FORMAT_LOST;
}

/* On the CPUs from the index `first` up to `end`. */
static int open_event(struct hc_event *event, const cpu_list *cpus, size_t first, size_t end,
		      const struct hc_target *target, struct hc_error *error)
{
	const char *path = event->cgroup ? event->cgroup : target->cgroup;
	AUTO_CLOSE int cgroup = -1;

	if (path && (cgroup = open_cgroup(path, target, error)) < 0)
		return -1;
	complete_attributes(event);
	for (size_t index = first; index < end; index++) {
		if (!pmu_cpus_have(&event->cpus, cpus->items[index]))
			continue;
		for (size_t thread = 0; thread < MAX(target->thread_count, 1); thread++) {
			struct place place = { index, cpus->items[index],
					       target->thread_count ? target->threads[thread] : -1,
					       cgroup };

			if (open_at(event, &place, error) < 0)
				return -1;
		}
	}
	return 0;
}

static bool shares_a_cpu(const struct hc_event *event, const cpu_list *cpus)
{
	array_for_each(cpu, cpus)
		if (pmu_cpus_have(&event->cpus, *cpu) && pmu_cpus_have(&event->leader->cpus, *cpu))
			return true;
	return false;
}

static int open_somewhere(struct hc_event *event, const cpu_list *cpus,
			  const struct hc_target *target, struct hc_error *error)
{
	if (open_event(event, cpus, 0, cpus->count, target, error) < 0)
		return -1;
	if (event->descriptors.count)
		return 0;
	if (shares_a_cpu(event, cpus))
		return error_set(error, ESRCH, "cannot open %s: there is no such thread",
				 event->name);
	return error_set(error, EINVAL, "cannot open %s: it works only on the CPUs in %s, %s",
			 event->name, event->cpus.path,
			 event->leader == event ? "and none of those is asked for and online"
						: "and its group is on none of those");
}

static int open_all(struct hc_events *events, const struct hc_target *target,
		    struct hc_error *error)
{
	events->complete_at = clock_monotonic();
	events->follows_threads = target->thread_count > 0;
	events->wants_all_cpus = !target->cpu_count;
	if (target->cgroup && !(events->cgroup = strdup(target->cgroup)))
		return error_memory(error);
	for (size_t index = 0; index < target->cpu_count; index++)
		if (!array_append(&events->cpus, target->cpus[index]))
			return error_memory(error);
	if (!target->cpu_count && cpu_list_online(&events->cpus, error) < 0)
		return -1;
	array_for_each(event, &events->list) {
		if (open_somewhere(*event, &events->cpus, target, error) < 0) {
			events->refused = *event;
			return -1;
		}
	}
	return 0;
}

int hc_events_open(struct hc_events *events, const struct hc_target *target, struct hc_error *error)
{
	struct hc_target chosen;

	events->refused = NULL;
	if (events->cpus.count)
		return error_set(error, EBUSY, "the events are open already");
	if (options_copy(&chosen, sizeof(chosen), target, error) < 0)
		return -1;
	if (open_all(events, &chosen, error) < 0) {
		events_close(events);
		return -1;
	}
	return 0;
}

static int start_on(struct hc_events *events, size_t index, struct hc_error *error)
{
	struct hc_target target = { .cgroup = events->cgroup };

	array_for_each(event, &events->list)
		if (open_event(*event, &events->cpus, index, index + 1, &target, error) < 0)
			return -1;
	if (events->pages && events_map_cpu(events, index, error) < 0)
		return -1;
	array_for_each(event, &events->list)
		if (events->is_enabled && (*event)->leader == *event &&
		    event_set_enabled_on(*event, index, true, error) < 0)
			return -1;
	return 0;
}

int events_renew_cpu(struct hc_events *events, int cpu, struct hc_error *error)
{
	size_t index = events_index_of(events, cpu);

	/* The children that have inherited them since would be left out. */
	if (events->follows_threads)
		return error_set(error, ENOTSUP,
				 "events that follow tasks keep the CPUs that they began with");
	if (index == events->cpus.count && !array_append(&events->cpus, cpu))
		return error_memory(error);
	events_close_cpu(events, index);
	if (start_on(events, index, error) == 0)
		return 0;
	events_close_cpu(events, index);
	return -1;
}
