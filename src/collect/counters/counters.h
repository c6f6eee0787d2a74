/* The meter of perf events: one set of counters a CPU, whatever the number of monitors. */
#pragma once

#include "collect/counters/attribution.h"
#include "collect/meter_collector.h"

extern const struct collector_type counters_collector;

enum {
	MOST_COUNTED_CGROUPS = 8192
};

struct counters_options {
	const char *events;       /* as for -e. One that is named twice is counted once */
	bool by_task;             /* there will be task monitors */
	attribution_opener *open; /* NULL for the best that the host allows */
	/* Hears of events that the host lacks, and of the lack of BPF. May be NULL. */
	void (*notify)(const char *message, void *context);
	void *context;
};

/* Checks the names and their number, and opens nothing. */
int counters_check(const char *events, struct hc_error *error);

/* Counting has begun when this returns. Borrows the hierarchy. */
struct meter *counters_open(const struct counters_options *options,
			    const struct hierarchy *hierarchy, struct hc_error *error);
