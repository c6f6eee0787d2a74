#include "sampling/sampler.h"

#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "capture/events.h"
#include "host/limits.h"
#include "unwind/arch.h"

#define STACK_COPY_SIZE (16 * KIB)
#define MIN_RING_SIZE (512 * KIB)
#define MAX_RING_SIZE (4 * MIB)

static void configure(struct perf_event_attr *attr, const struct sampler_options *options)
{
	attr->freq = 1;
	attr->sample_freq = options->frequency;
	/* No payload: a tracepoint's fields can hold arguments and memory. */
	attr->sample_type =
		PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_CGROUP;
	/* Or an idle CPU would fill the store as fast as a busy one. */
	attr->exclude_idle = event_is_clock(attr);
}

struct hc_events *sampler_make_events(const struct sampler_options *options, struct hc_error *error)
{
	struct hc_events *events = hc_events_new(error);

	if (!events || hc_events_parse(events, options->event, error) < 0) {
		hc_events_free(events);
		return NULL;
	}
	array_for_each(event, &events->list)
		configure(&(*event)->attr, options);
	return events;
}

/* With one leading slash and no trailing one, as the kernel writes it. */
static void set_anchor(char anchor[PATH_MAX], const char *path, size_t length)
{
	size_t skipped = MIN(strspn(path, "/"), length);

	while (length > skipped && path[length - 1] == '/')
		length--;
	snprintf(anchor, PATH_MAX, "/%.*s", (int)(length - skipped), path + skipped);
}

void sampler_find_anchor(const struct cgroup_layout *layout, const char *scope,
			 char anchor[PATH_MAX])
{
	size_t length = strcspn(scope, "*?[");

	if (!scope[length] || cgroup_id_of(&layout->sampled, scope) ||
	    cgroup_id_of(&layout->unified, scope))
		length = strlen(scope);
	else
		while (length > 0 && scope[length] != '/')
			length--;
	set_anchor(anchor, scope, length);

	/* The kernel cannot filter by a version 2 cgroup while version 1 has perf_event. */
	if (cgroup_layout_is_split(layout) && cgroup_id_of(&layout->unified, anchor))
		set_anchor(anchor, "/", 1);
}

/* The copy is then of that size and no more. */
static bool has_stack_size(const struct hc_event *event)
{
	return event->fixed & FIXED_STACK_SIZE;
}

static bool can_extend_stacks(const struct hc_event *event)
{
	return event_is_clock(&event->attr) && !has_stack_size(event);
}

static int prepare_stacks(struct sampler *sampler, struct hc_error *error)
{
	struct hc_events *events = sampler_make_events(&sampler->options, error);
	struct hc_error *warning = &sampler->stack_warning;
	bool extends = false;
	bool is_sized = false;

	if (!events)
		return -1;
	sampler->copy_size = STACK_COPY_SIZE;
	array_for_each(event, &events->list) {
		extends |= can_extend_stacks(*event);
		is_sized |= has_stack_size(*event);
		sampler->copy_size = MAX(sampler->copy_size, (*event)->attr.sample_stack_user);
	}
	hc_events_free(events);
	if (sampler->options.frame_pointers_only) {
		if (is_sized)
			error_set(
				warning, EINVAL,
				"the event's stack-size has no effect, since `unwind = fp` copies "
				"no stacks");
	} else if (extends &&
		   !(sampler->deep_stacks = deep_stacks_start(STACK_COPY_SIZE, warning))) {
		error_prefix(warning, "stacks deeper than 16 KiB need frame pointers, or `event = "
				      "cpu-clock/stack-size=65528/`");
	}
	return 0;
}

/* Returns the size of ring that holds a quarter of a second of such samples. */
static size_t ask_for_stacks(struct sampler *sampler, struct hc_events *events, uint64_t frequency)
{
	size_t ring_size = MIN_RING_SIZE;

	array_for_each(event, &events->list) {
		struct perf_event_attr *attr = &(*event)->attr;

		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = arch.sampled_registers;
		if (!has_stack_size(*event))
			attr->sample_stack_user = STACK_COPY_SIZE;
		if (can_extend_stacks(*event))
			deep_stacks_mark(sampler->deep_stacks, attr);
	}
	while (ring_size < MAX_RING_SIZE && ring_size / sampler->copy_size < frequency / 4)
		ring_size *= 2;
	return ring_size;
}

static int open_events(struct sampler *sampler, struct hc_error *error)
{
	struct hc_target target = { .size = sizeof(target),
				    .cgroup = strcmp(sampler->anchor, "/") == 0 ? NULL
										: sampler->anchor };
	struct hc_map_options rings = { .size = sizeof(rings) };
	size_t wanted = MIN_RING_SIZE;
	uint64_t anchor_id = cgroup_id_of(&sampler->layout->sampled, sampler->anchor);
	struct sampler_options options = sampler->options;

	options.frequency = sampler->raised_frequency ?: options.frequency;

	struct hc_events *events = sampler_make_events(&options, error);

	if (events && !options.frame_pointers_only && !sampler->spares_stacks)
		wanted = ask_for_stacks(sampler, events, options.frequency);

	size_t ring_size = allowance_fit_ring(wanted);

	rings.pages = ring_size / (size_t)getpagesize();
	if (!events || hc_events_open(events, &target, error) < 0 ||
	    hc_events_map(events, &rings, error) < 0 ||
	    hc_stream_add(sampler->stream, events, error) < 0 ||
	    hc_events_enable(events, error) < 0) {
		hc_events_free(events);
		return -1;
	}
	hc_events_free(sampler->events);
	sampler->events = events;
	sampler->anchor_id = anchor_id;
	sampler->ring_size = ring_size;
	sampler->is_cramped = ring_size < wanted;
	return 0;
}

int sampler_start(struct sampler *sampler, struct hc_error *error)
{
	sampler_find_anchor(sampler->layout, sampler->options.cgroup, sampler->anchor);
	sampler->stream = hc_stream_new(NULL, error);
	if (!sampler->stream || prepare_stacks(sampler, error) < 0)
		return -1;
	return open_events(sampler, error);
}

int sampler_follow(struct sampler *sampler, struct hc_error *error)
{
	uint64_t id = cgroup_id_of(&sampler->layout->sampled, sampler->anchor);

	if (!id || id == sampler->anchor_id || !sampler->events)
		return 0;
	if (open_events(sampler, error) == 0)
		return 1;
	/* It may have been removed again since we looked. */
	return cgroup_id_of(&sampler->layout->sampled, sampler->anchor) == id ? -1 : 0;
}

bool sampler_is_steady(const struct sampler *sampler)
{
	const struct hc_events *events = sampler->events;

	return events && events->list.count == 1 && event_is_clock(&events->list.items[0]->attr);
}

size_t sampler_room(const struct sampler *sampler)
{
	return sampler->ring_size / sampler->copy_size;
}

void sampler_spare_stacks(struct sampler *sampler, bool spare)
{
	struct hc_error ignored;

	if (spare == sampler->spares_stacks || !sampler->events)
		return;
	sampler->spares_stacks = spare;
	if (open_events(sampler, &ignored) < 0)
		sampler->spares_stacks = !spare;
}

int sampler_raise_rate(struct sampler *sampler, uint64_t frequency, struct hc_error *error)
{
	uint64_t before = sampler->raised_frequency;

	if (frequency == before || !sampler->events)
		return 0;
	sampler->raised_frequency = frequency;
	if (open_events(sampler, error) == 0)
		return 0;
	sampler->raised_frequency = before;
	return -1;
}

void sampler_stop(struct sampler *sampler)
{
	hc_events_free(TAKE(sampler->events));
}

void sampler_free(struct sampler *sampler)
{
	sampler_stop(sampler);
	hc_stream_free(sampler->stream);
	deep_stacks_free(sampler->deep_stacks);
}
