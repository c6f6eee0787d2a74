/* What a blocked thread was waiting for, as far as its stack tells. */
#pragma once

#include "store/chunk.h"

enum wait_kind {
	WAIT_DISK,
	WAIT_LOCK,
	WAIT_NETWORK,
	WAIT_PIPE,
	WAIT_OTHER,
	WAIT_BRIEF, /* under the threshold, so there is no stack to tell by */
	WAIT_SLEEP,
	WAIT_IDLE,
	WAIT_KIND_COUNT
};

/* Whether a thread waits like this because it has nothing to do. */
static inline bool wait_kind_is_rest(enum wait_kind kind)
{
	return kind >= WAIT_SLEEP;
}

/* Like "disk". */
const char *wait_kind_name(enum wait_kind kind);

/* `flags` are of enum chunk_wait_flag. */
enum wait_kind wait_kind_of(const struct chunk *chunk, uint32_t stack, uint32_t flags);
