/* The inside of an event list. */
#pragma once

#include <hindcast/ring.h>

#include "base/map.h"
#include "capture/event.h"
#include "host/cpus.h"

struct hc_events {
	ARRAY(struct hc_event *) list;
	cpu_list cpus;                 /* empty until it is open */
	ARRAY(struct hc_ring *) rings; /* all that its events write to */
	struct map own_rings;          /* those of hc_events_ring(), by CPU index and direction */
	struct hc_event *refused;      /* the event at which the last open failed, or NULL */

	/* How it was opened, so that the same can be done on another CPU. */
	char *cgroup; /* the target's, or NULL */
	bool follows_threads;
	bool wants_all_cpus;
	bool is_enabled;
	size_t pages;         /* 0 unless it is mapped */
	uint64_t complete_at; /* it lacked none of the CPUs that were online then */
};

/* Stops and closes every event and lets go of the rings. The list can then be opened again. */
void events_close(struct hc_events *events);

/* Drops all but the first `count` events of a list that is not open. */
void events_truncate(struct hc_events *events, size_t count);

/* The place of a CPU in `cpus`, or their number if it has none. */
size_t events_index_of(const struct hc_events *events, int cpu);

/*
 * Opens an open list on one more CPU, or afresh on one that it has, and maps and enables it there
 * if it is so elsewhere. It must have been mapped without callbacks. After a failure it has nothing
 * on that CPU.
 */
int events_renew_cpu(struct hc_events *events, int cpu, struct hc_error *error);

/* The steps of that. */
void events_close_cpu(struct hc_events *events, size_t index);
int events_map_cpu(struct hc_events *events, size_t index, struct hc_error *error);
