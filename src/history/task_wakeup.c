#include "history/task_wakeup.h"

#include <poll.h>

#include "base/clock.h"
#include "capture/ring.h"

/*
 * A page takes about 50 records, and each costs the task behind it an interrupt, which is dear in a
 * virtual machine. The interval doubles for as long as a storm lasts.
 */
#define EMPTYING_INTERVAL SECOND
#define MOST_DOUBLINGS 3U

static bool list_descriptors(struct task_wakeup *bell)
{
	array_remove(&bell->descriptors, 0, bell->own_descriptors);
	bell->own_descriptors = 0;
	array_for_each(ring, &bell->events->rings) {
		if (!array_insert(&bell->descriptors, bell->own_descriptors,
				  ring_descriptor(*ring)))
			return false;
		bell->own_descriptors++;
	}
	return true;
}

int task_wakeup_open(struct task_wakeup *bell, struct hc_error *error)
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
	return list_descriptors(bell) ? hc_events_enable(bell->events, error) : error_memory(error);
}

void task_wakeup_follow_cpus(struct task_wakeup *bell, const struct cpu_watch *cpus)
{
	cpu_watch_extend(cpus, bell->events, NULL, NULL);
	list_descriptors(bell);
}

void task_wakeup_close(struct task_wakeup *bell)
{
	hc_events_free(bell->events);
	array_free(&bell->descriptors);
	*bell = (struct task_wakeup){ 0 };
}

/* Returns whether all is quiet. */
static bool look(struct task_wakeup *bell, uint64_t now)
{
	bool empties = now >= bell->next_emptying;
	bool crowded = false;
	bool rung = false;

	array_for_each(each, &bell->events->rings) {
		struct hc_ring *ring = *each;
		uint64_t seen = ring->head;

		ring_refresh(ring, NULL);
		rung |= ring->head != seen;
		crowded |= ring->head - ring->tail >= ring->size / 2;
		if (empties)
			ring_release(ring, ring->head);
	}
	if (empties) {
		bell->storms = crowded ? MIN(bell->storms + 1, MOST_DOUBLINGS) : 0;
		bell->next_emptying = now + ((uint64_t)EMPTYING_INTERVAL << bell->storms);
	}
	return !rung && !crowded;
}

bool task_wakeup_is_quiet(struct task_wakeup *bell, uint64_t now)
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
