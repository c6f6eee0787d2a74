/* What the daemon tells history when a trigger fires. */
#pragma once

#include "process/message.h"

/* Times are monotonic. The strings are borrowed, and are those of a struct chunk_mark. */
struct trigger_notice {
	uint64_t time;
	uint64_t until; /* sample at `frequency` till then */
	uint64_t frequency;
	const char *trigger;
	const char *snapshot;
	const char *cgroup;
	const char *reason;
};

/* A decoded notice borrows its strings from the message. */
struct message trigger_notice_encode(const struct trigger_notice *notice);
struct trigger_notice trigger_notice_decode(const struct message *message);
