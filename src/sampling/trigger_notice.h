/* What the daemon tells history when a trigger fires. It travels as one control command. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

/* Times are monotonic. The strings are borrowed, and are those of a struct chunk_mark. */
struct trigger_notice {
	uint64_t time;
	uint64_t until; /* sample at `frequency` till then */
	uint64_t frequency;
	const char *trigger;
	const char *snapshot;
	const char *cgroup; /* the only one that may hold a tab; the kernel allows it no newline */
	const char *reason;
};

void trigger_notice_put_command(const struct trigger_notice *notice, struct buffer *command);

/* Reads the argument of a CONTROL_TRIGGER_NOTICE, which it changes and points into. */
bool trigger_notice_parse(struct trigger_notice *notice, char *argument);
