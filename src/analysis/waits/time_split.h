/* Thread time in a range, by state. docs/reference/why.md defines each figure. */
#pragma once

#include "analysis/waits/wait_kind.h"

/* Times are sums over threads, in which this is not zero. */
#define TIME_UNKNOWN INT64_C(-1)

/* The parts of blocked time follow PART_BLOCKED, one for each kind. */
enum time_part {
	PART_RUNNING,
	PART_CPU_WAIT,
	PART_THROTTLED,
	PART_BLOCKED,
	PART_COUNT = PART_BLOCKED + WAIT_KIND_COUNT
};

/* From the files of the selected threads' cgroups. */
struct memory_events {
	int64_t oom_kills;
	int64_t limit_hits;
	int64_t refaults;
	int64_t pressure_ns;
	int64_t io_pressure_ns; /* unknown if only some of a cgroup's threads are selected */
	bool thrashing; /* a cgroup that is short of memory is reading again what it evicted */
};

struct time_split {
	int64_t watched_ns; /* how much of the range the figures rest on */
	int64_t lived_ns;   /* of that, from the first sign of a selected thread to the last */
	int64_t ns[PART_COUNT];
	int64_t blocked_ns;
	/* Without that of threads which hardly run, and so lose a moment now and then at most. */
	int64_t busy_cpu_wait_ns;
	int64_t long_libaio_ns; /* the part of the disk's that may be idling */
	/* Without waits alone: how long at least one thread was stalled. */
	int64_t io_pressure_ns;
	int64_t memory_pressure_ns;
	struct memory_events memory;
};

/* Where there are no waits, pressure stands in for the time blocked on disk and on memory. */
static inline int64_t time_split_part(const struct time_split *time, enum time_part part)
{
	if (time->ns[part] != TIME_UNKNOWN)
		return time->ns[part];
	if (part == PART_BLOCKED + WAIT_DISK)
		return time->io_pressure_ns;
	return part == PART_BLOCKED + WAIT_MEMORY ? time->memory_pressure_ns : TIME_UNKNOWN;
}

/* The sum of the known parts before `end`. */
static inline int64_t time_split_sum(const struct time_split *time, enum time_part end)
{
	int64_t sum = 0;

	for (enum time_part part = 0; part < end; part++)
		sum += MAX(time_split_part(time, part), 0);
	return sum;
}
