/* What removals.bpf.c and its reader share. */
#pragma once

#include <linux/types.h>

enum {
	REMOVAL_PATH_SIZE = 1024, /* the tracepoint's own limit */
};

/* The parts of a record that hold figures. */
enum removal_part {
	REMOVAL_CPU_USAGE = 1,
	REMOVAL_CPU_TICKS = 2,
	REMOVAL_THROTTLING = 4,
	REMOVAL_MEMORY = 8,
};

struct removal_record {
	__u64 id;
	__u64 time; /* monotonic */
	__u32 on_version_1;
	__u32 parts;

	/* On version 2, these may lack the last time of the cgroups that were below it. */
	__u64 usage_ns;
	__u64 user_ticks_ns;
	__u64 system_ticks_ns;

	__u64 throttled_ns;
	__u64 periods;
	__u64 throttled_periods;

	__u64 watermark_pages;
	__u64 oom_kills;
	__u64 oom_events;
	__u64 limit_hits;

	char path[REMOVAL_PATH_SIZE]; /* the record ends with its NUL */
};
