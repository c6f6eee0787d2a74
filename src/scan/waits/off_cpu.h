/* The event "off-cpu". A store holds no such samples: they are made from its waits. */
#pragma once

#include "scan/scan.h"

/* The one frame of time that has no stack. It is in no binary. */
#define OFF_CPU_WAITING "[waiting for a CPU]"
#define OFF_CPU_THROTTLED "[throttled]"
#define OFF_CPU_BRIEF "[blocked briefly]"
#define OFF_CPU_UNEXPLAINED "[unexplained]"

enum off_cpu_time {
	OFF_CPU_WITH_STACKS, /* the waits that kept a stack */
	OFF_CPU_ALL,         /* all the time that `why` has but for running */
};

/*
 * If the selection of `target` wants the event, gives it chunks that hold those samples alone, in
 * no order of time. A wait is cut into one sample for each of the steps that it wants, and cut
 * again at the edges of `intervals` if they have a length. `target` may be NULL, as after a
 * failure.
 */
void off_cpu_scan(struct scan *scan, struct scan_entry *target, enum off_cpu_time time,
		  struct steps intervals);
