/*
 * The counters of PMUs that several CPUs share, such as a memory controller's. They cannot tell
 * who ran them up, so they are the root cgroup's alone. A zeroed set is empty.
 */
#pragma once

#include "collect/counters/event_measure.h"

struct machine_counter;

struct machine_counters {
	ARRAY(struct machine_counter) list;
};

/*
 * Starts counting, once on each CPU that the PMU names. Borrows `measure`. Returns 1,
 * or 0 if the machine cannot count it, or -1.
 */
int machine_counters_add(struct machine_counters *counters, const struct hc_event *event,
			 const struct event_measure *measure, struct hc_error *error);

/* Puts what each has gained since the last call. */
void machine_counters_read(struct machine_counters *counters, const struct cgroup_node *root,
			   struct readings_writer *writer);

void machine_counters_free(struct machine_counters *counters);
