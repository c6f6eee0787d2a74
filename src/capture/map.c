/* Giving each descriptor of a list a ring. */
#include <sys/ioctl.h>

#include "capture/events.h"
#include "capture/options.h"
#include "capture/ring.h"

enum {
	DEFAULT_RING_SIZE = 512 * 1024
};

struct hc_ring *hc_events_ring(struct hc_events *events, struct hc_event *event, size_t index,
			       struct hc_error *error)
{
	uint64_t key = index * 2 + event->attr.write_backward;
	struct hc_ring *ring = map_get(&events->own_rings, key);

	if (ring)
		return ring;
	ring = hc_ring_new(error);
	if (ring && !map_put(&events->own_rings, key, ring)) {
		hc_ring_unref(ring);
		error_memory(error);
		return NULL;
	}
	return ring;
}

static int hold_ring(struct hc_events *events, struct hc_ring *ring, struct hc_error *error)
{
	array_for_each(held, &events->rings)
		if (*held == ring)
			return 0;
	if (!array_append(&events->rings, ring))
		return error_memory(error);
	ring_ref(ring);
	return 0;
}

static int share(const struct hc_ring *ring, const struct hc_event *event, int descriptor, int cpu,
		 struct hc_error *error)
{
	/* Given -1, the kernel would report success and send the records nowhere. */
	if (ring->writers.count &&
	    ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, ring->writers.items[0].descriptor) == 0)
		return 0;
	return error_set(error, ring->writers.count ? errno : EBADF,
			 "%s cannot share its ring on CPU %d: the ring's other events must be open "
			 "and have the same CPU, clock and direction",
			 event->name, cpu);
}

/* A ring's first descriptor maps it, and the others are sent there. */
static int attach(struct hc_ring *ring, struct hc_event *event, int descriptor, int cpu,
		  const struct hc_map_options *options, struct hc_error *error)
{
	if (ring->control)
		return share(ring, event, descriptor, cpu, error);
	ring->cpu = cpu;
	ring->clock = event->attr.clockid;
	ring->backward = event->attr.write_backward;
	if ((options->map ? options->map(options->context, ring, descriptor, options->pages, error)
			  : hc_ring_map(ring, descriptor, options->pages, error)) < 0)
		return -1;
	return ring->control ? 0 : error_set(error, EINVAL, "`map` did not call hc_ring_map()");
}

static int map_event(struct hc_events *events, struct hc_event *event, size_t index,
		     const struct hc_map_options *options, struct hc_error *error)
{
	struct hc_ring *ring =
		options->choose ? options->choose(options->context, events, event, index, error)
				: hc_events_ring(events, event, index, error);

	if (!ring || hold_ring(events, ring, error) < 0)
		return -1;
	array_for_each(open, &event->descriptors) {
		if (open->cpu_index != index)
			continue;
		if (attach(ring, event, open->descriptor, events->cpus.items[index], options,
			   error) < 0 ||
		    ring_add_writer(ring, event, open, error) < 0)
			return -1;
	}
	return 0;
}

static bool is_open_on(const struct hc_event *event, size_t index)
{
	array_for_each(open, &event->descriptors)
		if (open->cpu_index == index)
			return true;
	return false;
}

static int map_cpu(struct hc_events *events, size_t index, const struct hc_map_options *options,
		   struct hc_error *error)
{
	if (options->begin)
		options->begin(options->context, index, events->cpus.items[index]);
	array_for_each(event, &events->list)
		if (is_open_on(*event, index) &&
		    map_event(events, *event, index, options, error) < 0)
			return -1;
	return 0;
}

int events_map_cpu(struct hc_events *events, size_t index, struct hc_error *error)
{
	return map_cpu(events, index, &(struct hc_map_options){ .pages = events->pages }, error);
}

int hc_events_map(struct hc_events *events, const struct hc_map_options *options,
		  struct hc_error *error)
{
	struct hc_map_options chosen;

	if (!events->cpus.count || events->rings.count)
		return error_set(error, EINVAL, "events are mapped once, after they are opened");
	if (options_copy(&chosen, sizeof(chosen), options, error) < 0)
		return -1;
	if (!chosen.pages)
		chosen.pages = DEFAULT_RING_SIZE / (size_t)getpagesize();
	for (size_t index = 0; index < events->cpus.count; index++) {
		if (map_cpu(events, index, &chosen, error) < 0) {
			events_close(events);
			return -1;
		}
	}
	events->pages = chosen.pages;
	return 0;
}
