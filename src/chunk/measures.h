/* The names of the measures that come from cgroup files. docs/reference/stat.md describes them. */
#pragma once

#include "chunk/tables.h"

/* As a chunk_measure. */
struct measure {
	const char *name;
	enum chunk_unit unit;
	unsigned flags;
};

#define MEASURE_CPU_USAGE "cpu-usage"
#define MEASURE_CPU_USER "cpu-user"
#define MEASURE_CPU_SYSTEM "cpu-system"
#define MEASURE_CPU_THROTTLED "cpu-throttled"
#define MEASURE_CPU_PERIODS "cpu-periods"
#define MEASURE_CPU_THROTTLED_PERIODS "cpu-throttled-periods"
#define MEASURE_MEMORY "memory"
#define MEASURE_IO_READ "io-read"
#define MEASURE_IO_WRITTEN "io-written"

/* Processes of the cgroup, or of one below it, that any OOM killer ended. */
#define MEASURE_OOM_KILLS "oom-kills"
/* These two are about the cgroup's own limit. Version 1 does not count the first. */
#define MEASURE_OOM_EVENTS "oom-events"
#define MEASURE_MEMORY_LIMIT_HITS "memory-limit-hits"
/* Pages that were evicted and then needed again. */
#define MEASURE_REFAULTS "refaults"

/* The time for which some task was stalled, or with FULL, all of them. */
#define MEASURE_CPU_PRESSURE "cpu-pressure"
#define MEASURE_MEMORY_PRESSURE "memory-pressure"
#define MEASURE_IO_PRESSURE "io-pressure"
#define MEASURE_CPU_PRESSURE_FULL "cpu-pressure-full"
#define MEASURE_MEMORY_PRESSURE_FULL "memory-pressure-full"
#define MEASURE_IO_PRESSURE_FULL "io-pressure-full"

/* From resctrl, for each cache. They keep the names of its files. */
#define MEASURE_LLC_OCCUPANCY "llc_occupancy"
#define MEASURE_MEMORY_BANDWIDTH "mbm_total_bytes"
#define MEASURE_MEMORY_BANDWIDTH_LOCAL "mbm_local_bytes"
