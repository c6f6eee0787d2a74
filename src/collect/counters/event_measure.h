/* How the counts of a perf event become readings: in its PMU's unit, and for all of the time. */
#pragma once

#include "capture/event.h"
#include "monitor/readings_writer.h"

/* Its `measure` borrows from it, so it must not move. */
struct event_measure {
	struct measure measure;
	double factor;
	struct buffer name;
};

/* False if memory ran out. Free it even then. */
bool event_measure_init(struct event_measure *self, const struct hc_event *event);

/* Sets the value and the flags of `entry`, from a counter that missed some of its enabled time. */
void event_measure_fill(const struct event_measure *self, uint64_t count, uint64_t enabled_ns,
			uint64_t missed_ns, struct entry *entry);

void event_measure_free(struct event_measure *self);
