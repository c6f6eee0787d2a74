/* How a process of the sandbox gives up everything but computing and writing its result. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct confinement {
	uint64_t memory_bytes; /* beyond what is mapped already */
	uint64_t output_bytes;
	unsigned cpu_s;
};

/* Cannot be undone. After a failure the caller is partly confined, and must exit. */
bool confine(const struct confinement *limits);
