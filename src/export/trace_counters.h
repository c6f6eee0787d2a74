/* The counter tracks of a JSON trace: for each cgroup, a value a second. */
#pragma once

#include "render/json.h"
#include "scan/scan.h"

struct trace_point;

/* Start with trace_counters_make(). */
struct trace_counters {
	struct string_pool tracks; /* their names */
	ROW_SET(struct trace_point) points;
};

struct trace_counters trace_counters_make(void);

/* The periods of the selected samples. False when there is no room. */
bool trace_counters_add(struct trace_counters *counters, const struct selected *selected);

/* What monitors read. */
void trace_counters_scan_readings(struct scan *scan, struct trace_counters *counters,
				  const struct selection *selection);

/* Nothing may be added afterwards. */
void trace_counters_write(struct trace_counters *counters, const struct coverage *coverage,
			  struct json *json);

void trace_counters_free(struct trace_counters *counters);
