/* The event "off-cpu". A store holds no such samples: they are made from its waits as it is read.
 */
#pragma once

#include "scan/source.h"

/* The one frame of time that has no stack. It is in no binary. */
#define OFF_CPU_WAITING "[waiting for a CPU]"
#define OFF_CPU_THROTTLED "[throttled]"
#define OFF_CPU_BRIEF "[blocked briefly]"
#define OFF_CPU_UNEXPLAINED "[unexplained]"

/*
 * Visits chunks that hold those samples alone, for at least the threads of the source's focus. A
 * wait is cut into one sample for each of the focus's steps. They are the waits that kept a stack;
 * with the focus's `all_off_cpu`, all the time that `why` has but for running.
 */
int off_cpu_read(struct source *source, int64_t since, int64_t until, chunk_visitor *visit,
		 void *context, struct hc_error *error);
