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
};

/* Stops and closes every event and lets go of the rings. The list can then be opened again. */
void events_close(struct hc_events *events);

/* Drops all but the first `count` events of a list that is not open. */
void events_truncate(struct hc_events *events, size_t count);
