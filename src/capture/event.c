#include "capture/event.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>

#define EVERY_CPU SIZE_MAX

struct hc_event *event_new(const struct perf_event_attr *attr, const char *name,
			   struct hc_error *error)
{
	AUTO_FREE struct hc_event *event = calloc(1, sizeof(*event));

	if (attr->size < PERF_ATTR_SIZE_VER0 || attr->size > sizeof(event->room)) {
		error_set(error, EINVAL,
			  "the attributes of %s have the size %u; set it with sizeof", name,
			  attr->size);
		return NULL;
	}
	if (!event || !(event->name = strdup(name))) {
		error_memory(error);
		return NULL;
	}
	memcpy(event->room, attr, attr->size);
	if (!event->attr.use_clockid) {
		event->attr.use_clockid = 1;
		event->attr.clockid = CLOCK_MONOTONIC;
	}
	event->leader = event;
	event->references = 1;
	return TAKE(event);
}

struct hc_event *event_ref(struct hc_event *event)
{
	event->references++;
	return event;
}

void event_unref(struct hc_event *event)
{
	if (!event || --event->references)
		return;
	event_close(event);
	free(event->name);
	free(event->filter);
	free(event->cgroup);
	free(event->probed);
	free(event->cpus.path);
	free(event);
}

int event_rename(struct hc_event *event, struct hc_error *error, const char *format, ...)
{
	va_list values;
	char *name;

	va_start(values, format);

	int length = vasprintf(&name, format, values);

	va_end(values);
	if (length < 0)
		return error_memory(error);
	free(event->name);
	event->name = name;
	return 0;
}

void event_close(struct hc_event *event)
{
	array_for_each(open, &event->descriptors)
		close(open->descriptor);
	array_free(&event->descriptors);
}

void event_close_on(struct hc_event *event, size_t cpu_index)
{
	for (size_t at = event->descriptors.count; at-- > 0;) {
		if (event->descriptors.items[at].cpu_index != cpu_index)
			continue;
		close(event->descriptors.items[at].descriptor);
		array_remove(&event->descriptors, at, 1);
	}
}

int event_set_enabled(struct hc_event *event, bool enabled, struct hc_error *error)
{
	return event_set_enabled_on(event, EVERY_CPU, enabled, error);
}

int event_set_enabled_on(struct hc_event *event, size_t cpu_index, bool enabled,
			 struct hc_error *error)
{
	array_for_each(open, &event->descriptors)
		if ((cpu_index == EVERY_CPU || open->cpu_index == cpu_index) &&
		    ioctl(open->descriptor,
			  enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) < 0)
			return error_system(error, "cannot %s %s", enabled ? "enable" : "disable",
					    event->name);
	return 0;
}

uint64_t event_read_dropped(const struct hc_event *event, int descriptor, uint64_t id)
{
	uint64_t format = event->attr.read_format;
	uint64_t words[2048]; /* the kernel refuses a group whose counts would need more */

	if (!(format & PERF_FORMAT_LOST) || !(format & PERF_FORMAT_ID))
		return 0;

	ssize_t size = read(descriptor, words, sizeof(words));

	/* Alone or in a group, each event's last words are its id and its drops. */
	for (ssize_t end = size / (ssize_t)sizeof(*words); end >= 3; end -= 3)
		if (words[end - 2] == id)
			return words[end - 1];
	return 0;
}

bool event_is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

const char *hc_event_name(const struct hc_event *event)
{
	return event->name;
}

struct perf_event_attr *hc_event_attr(struct hc_event *event)
{
	return &event->attr;
}

int hc_event_add_filter(struct hc_event *event, const char *filter, struct hc_error *error)
{
	char *joined;

	if (event->descriptors.count)
		return error_set(error, EBUSY, "cannot filter %s: it is open already", event->name);
	if ((event->filter ? asprintf(&joined, "(%s) && (%s)", event->filter, filter)
			   : asprintf(&joined, "%s", filter)) < 0)
		return error_memory(error);
	free(event->filter);
	event->filter = joined;
	return 0;
}
