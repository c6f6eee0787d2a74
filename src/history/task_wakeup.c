#include "history/task_wakeup.h"

#include <poll.h>

#include "base/clock.h"
#include "capture/ring.h"

/*
 * A page takes about 50 records, and each costs the task behind it an interrupt, which is dear in a
 * virtual machine. The interval doubles for as long as a flood lasts.
 */
#define EMPTYING_INTERVAL SECOND
#define MOST_DOUBLINGS 3U

static bool list_descriptors(struct task_wakeup *wakeup)
{
	array_remove(&wakeup->descriptors, 0, wakeup->own_descriptors);
	wakeup->own_descriptors = 0;
	array_for_each(ring, &wakeup->events->rings) {
		if (!array_insert(&wakeup->descriptors, wakeup->own_descriptors,
				  ring_descriptor(*ring)))
			return false;
		wakeup->own_descriptors++;
	}
	return true;
}

int task_wakeup_open(struct task_wakeup *wakeup, struct hc_error *error)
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

	if (!(wakeup->events = hc_events_new(error)) ||
	    !hc_events_add(wakeup->events, &attr, "dummy", error) ||
	    hc_events_open(wakeup->events, NULL, error) < 0 ||
	    hc_events_map(wakeup->events, &rings, error) < 0)
		return -1;
	return list_descriptors(wakeup) ? hc_events_enable(wakeup->events, error)
					: error_memory(error);
}

void task_wakeup_follow_cpus(struct task_wakeup *wakeup, const struct cpu_watch *cpus)
{
	cpu_watch_extend(cpus, wakeup->events, NULL, NULL);
	list_descriptors(wakeup);
}

void task_wakeup_close(struct task_wakeup *wakeup)
{
	hc_events_free(wakeup->events);
	array_free(&wakeup->descriptors);
	*wakeup = (struct task_wakeup){ 0 };
}

/* Returns whether all is quiet. */
static bool look(struct task_wakeup *wakeup, uint64_t now)
{
	bool empties = now >= wakeup->next_emptying;
	bool half_full = false;
	bool has_new = false;

	array_for_each(each, &wakeup->events->rings) {
		struct hc_ring *ring = *each;
		uint64_t seen = ring->head;

		ring_refresh(ring, NULL);
		has_new |= ring->head != seen;
		half_full |= ring->head - ring->tail >= ring->size / 2;
		if (empties)
			ring_release(ring, ring->head);
	}
	if (empties) {
		wakeup->floods = half_full ? MIN(wakeup->floods + 1, MOST_DOUBLINGS) : 0;
		wakeup->next_emptying = now + ((uint64_t)EMPTYING_INTERVAL << wakeup->floods);
	}
	return !has_new && !half_full;
}

bool task_wakeup_is_quiet(struct task_wakeup *wakeup, uint64_t now)
{
	bool had_records = wakeup->has_records;

	wakeup->has_records = !look(wakeup, now);
	/* The kernel keeps a wake-up until it is polled for, and it would end the next sleep. */
	if (had_records && !wakeup->has_records) {
		array_for_each(ring, &wakeup->events->rings)
			poll(&(struct pollfd){ .fd = ring_descriptor(*ring) }, 1, 0);
		wakeup->has_records = !look(wakeup, now);
	}
	return !wakeup->has_records;
}
