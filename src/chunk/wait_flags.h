/* The constants of waits.h, apart so that a BPF program can include them. */
#pragma once

#include <stdbool.h>

/* Waits for a CPU are counted by length. These are the upper ends of all classes but the last. */
#define WAIT_CLASS_BOUNDS_US 16, 64, 250, 1000, 4000, 16000, 64000, 250000, 1000000

enum {
	WAIT_CLASS_COUNT = 10
};

enum chunk_wait_flag {
	CHUNK_WAIT_IO = 1,           /* the kernel counted it as a wait for I/O */
	CHUNK_WAIT_CONDITION = 2,    /* set by 0.1.0 alone, and read by nothing */
	CHUNK_WAIT_TRUNCATED = 4,    /* the stack's outer frames are missing */
	CHUNK_WAIT_INTERRUPT = 8,    /* an interrupt ended it, so no thread is the waker */
	CHUNK_WAIT_ROUGH_START = 16, /* it was going on when the recording began */
	CHUNK_WAIT_THROTTLED = 32,   /* of a wait for a CPU: mostly for the cgroup's quota */
	CHUNK_WAIT_UNFINISHED = 64,  /* of a wait for a CPU, or of parts: it outlasted the period */
	CHUNK_WAIT_SHORTENED = 128,  /* the stack is truncated because its service had too many */
	CHUNK_WAIT_PARTS = 256,      /* of a sum: its waits reach beyond the period */
};

/* Whether a thread's wait for a CPU in a period can have held work up. Any unit of time will do. */
static inline bool wait_is_busy(unsigned long long on_cpu, unsigned long long cpu_wait,
				unsigned long long period)
{
	return on_cpu >= period / 500 || cpu_wait >= period / 10;
}
