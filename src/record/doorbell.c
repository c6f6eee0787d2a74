#include "record/doorbell.h"

#include <poll.h>

#include "base/clock.h"
#include "capture/ring.h"

/* A page takes about 50 records, so this allows each CPU about 250 interrupts a second. */
#define EMPTYING_INTERVAL (200 * MILLISECOND)

int doorbell_open(struct doorbell *bell, struct hc_error *error)
{
	struct hc_map_options rings = { .size = sizeof(rings), .pages = 1 };
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.task = 1,
		.comm = 1,
		.mmap = 1,
		.cgroup = 1,
		.watermark = 1,
		.wakeup_watermark = 1,
	};

	if (!(bell->events = hc_events_new(error)) ||
	    !hc_events_add(bell->events, &attr, "dummy", error) ||
	    hc_events_open(bell->events, NULL, error) < 0 ||
	    hc_events_map(bell->events, &rings, error) < 0)
		return -1;
	array_for_each(ring, &bell->events->rings)
		if (!array_append(&bell->descriptors, ring_descriptor(*ring)))
			return error_memory(error);
	return hc_events_enable(bell->events, error);
}

void doorbell_close(struct doorbell *bell)
{
	hc_events_free(bell->events);
	array_free(&bell->descriptors);
	*bell = (struct doorbell){ 0 };
}

static bool look(struct doorbell *bell, uint64_t now)
{
	bool empties = now >= bell->emptied + EMPTYING_INTERVAL;
	bool quiet = true;

	array_for_each(each, &bell->events->rings) {
		struct hc_ring *ring = *each;
		uint64_t seen = ring->head;

		ring_refresh(ring, NULL);
		quiet &= ring->head == seen && ring->head - ring->tail < ring->size / 2;
		if (empties)
			ring_release(ring, ring->head);
	}
	if (empties)
		bell->emptied = now;
	return quiet;
}

bool doorbell_is_quiet(struct doorbell *bell, uint64_t now)
{
	bool had_rung = bell->has_rung;

	bell->has_rung = !look(bell, now);
	/* The kernel keeps a wake-up until it is polled for, and it would end the next doze. */
	if (had_rung && !bell->has_rung) {
		array_for_each(ring, &bell->events->rings)
			poll(&(struct pollfd){ .fd = ring_descriptor(*ring) }, 1, 0);
		bell->has_rung = !look(bell, now);
	}
	return !bell->has_rung;
}
