/* What a process of ours costs the host. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define UNKNOWN (-1)

struct cost {
	int64_t cpu_ns;    /* since it started */
	int64_t rss_bytes; /* both are UNKNOWN if it cannot be measured */
};

/* With `helpers`, the processes that it has started count too, the finished ones included. */
struct cost cost_measure(pid_t pid, bool helpers);
