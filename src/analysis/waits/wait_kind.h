/* What a blocked thread was waiting for, as far as its stack tells. */
#pragma once

#include "chunk/chunk.h"

enum wait_kind {
	/* The thread had work, and could not go on with it. */
	WAIT_DISK,
	WAIT_MEMORY,
	WAIT_LOCK,
	/* It may have been held up, or have had nothing to do. */
	WAIT_FUTEX,
	WAIT_POLL,
	WAIT_NETWORK,
	WAIT_PIPE,
	WAIT_OTHER,
	/* It chose to wait. */
	WAIT_SLEEP,
	WAIT_IDLE,
	/* There is no stack to tell by. */
	WAIT_BRIEF,
	WAIT_UNEXPLAINED,
	WAIT_KIND_COUNT
};

static inline bool wait_kind_is_stall(enum wait_kind kind)
{
	return kind <= WAIT_LOCK;
}

static inline bool wait_kind_is_rest(enum wait_kind kind)
{
	return kind == WAIT_SLEEP || kind == WAIT_IDLE;
}

/* Like "disk". */
const char *wait_kind_name(enum wait_kind kind);

/*
 * `flags` are of enum chunk_wait_flag. With `thrashing`, the thread's cgroup is reading again what
 * it had to evict, so a wait for a file's pages is one for memory.
 */
enum wait_kind wait_kind_of(const struct chunk *chunk, uint32_t stack, uint32_t flags,
			    bool thrashing);

/* Such a wait is for the disk, but a thread that only collects completions idles in it too. */
bool wait_is_libaio(const struct chunk *chunk, uint32_t stack);

/* The end of a kernel function's name, like "futex", if it is one of a system call's; or NULL. */
const char *wait_system_call(const char *function);
