/* What counters.bpf.c and its reader share. */
#pragma once

#include <linux/types.h>

enum {
	MOST_COUNTERS = 16,
	KNOWN_ANCESTORS = 6,
	MOST_WATCHED_TASKS = 64,
	/* Cgroups and watched processes that may run between two readings. */
	MOST_CHARGES = 8192,
};

/* How a counter is read. Reading the time is most of the cost, so each way does as little as it
 * can. */
enum counter_way {
	COUNTER_TIMED, /* with the time for which it ran, since it may share the hardware */
	COUNTER_PLAIN,
	COUNTER_CLOCK, /* on a CPU, it is the time itself */
};

struct charge_key {
	__u64 cgroup;
	__s32 pid;        /* 0 unless the process is watched */
	__u32 generation; /* 0 or 1: one is filled while the other is read */
};

struct counts {
	__u64 enabled_ns[MOST_COUNTERS]; /* on the CPUs that have the counter */
	__u64 values[MOST_COUNTERS];
	__u64 missed_ns[MOST_COUNTERS]; /* in which the counter was not on the hardware */
};

struct charge {
	struct counts counts;
	/* Nearest first, for a cgroup that was gone before it could be found. */
	__u64 ancestors[KNOWN_ANCESTORS];
};
