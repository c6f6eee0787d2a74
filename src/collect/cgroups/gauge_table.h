/*
 * Everything that is read from cgroup files. Reading, `stat`, /metrics and triggers follow this
 * table, and the store and the fleet carry whatever was read, so a new gauge is one row.
 */
#pragma once

#include "chunk/measures.h"

enum gauge {
	GAUGE_CPU_USAGE,
	GAUGE_CPU_USER,
	GAUGE_CPU_SYSTEM,
	GAUGE_CPU_THROTTLED,
	GAUGE_CPU_PERIODS,
	GAUGE_CPU_THROTTLED_PERIODS,
	GAUGE_MEMORY,
	GAUGE_IO_READ,
	GAUGE_IO_WRITTEN,
	GAUGE_CPU_PRESSURE,
	GAUGE_MEMORY_PRESSURE,
	GAUGE_IO_PRESSURE,
	GAUGE_CPU_PRESSURE_FULL,
	GAUGE_MEMORY_PRESSURE_FULL,
	GAUGE_IO_PRESSURE_FULL,
	GAUGE_OOM_KILLS,
	GAUGE_OOM_EVENTS,
	GAUGE_MEMORY_LIMIT_HITS,
	GAUGE_REFAULTS,
	GAUGE_COUNT,
	/* These are read in the same way, but are not measures. */
	GAUGE_WATERMARK = GAUGE_COUNT, /* the most memory that it has ever had */
	GAUGE_MEMORY_MAX,              /* 0 for no limit, like the next */
	GAUGE_MEMORY_HIGH,
	GAUGE_POPULATED,
	GAUGE_VALUE_COUNT
};

/* The sum of the numbers that follow `mark`, in the lines of `file` that begin with `start`. */
struct gauge_field {
	const char *file;  /* on version 1, it begins with its controller's name */
	const char *start; /* "" for a list of devices, which may be empty */
	const char *mark;
	uint64_t scale;
};

enum {
	MOST_GAUGE_FIELDS = 2
};

/* How `stat` shows a measure. */
enum showing {
	SHOW_ON_REQUEST,
	SHOW_BOTH, /* self and total */
	SHOW_TOTAL,
	SHOW_SHARE,  /* of the time that was recorded */
	SHOW_IF_ANY, /* the total, unless it is 0 in every row */
};

/* A trigger may watch a gauge that only grows: a time as a percentage, and any other as a rate. */
enum gauge_trigger {
	GAUGE_NO_TRIGGER,
	GAUGE_TRIGGERS,
	GAUGE_TRIGGERS_BELOW_100, /* it never passes 100% */
};

struct gauge_info {
	/* As a chunk_measure. */
	const char *name;
	enum chunk_unit unit;
	unsigned flags;
	/* The fields of a version add up. Version 1 counts only where version 2 has nothing. */
	struct gauge_field v2[MOST_GAUGE_FIELDS];
	struct gauge_field v1[MOST_GAUGE_FIELDS];
	const char *metric; /* its name in /metrics */
	const char *help;
	const char *title; /* in `stat`, short enough for them all to fit in a line */
	enum showing showing;
	enum gauge_trigger trigger;
};

extern const struct gauge_info gauge_measures[GAUGE_VALUE_COUNT];

/* The row of the measure with this name, or NULL. */
const struct gauge_info *gauge_find(const char *name);
