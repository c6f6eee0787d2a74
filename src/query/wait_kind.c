#include "query/wait_kind.h"

#include <ctype.h>

/* A lock or idling, which the kernel's frames cannot tell apart. */
#define FUTEX WAIT_KIND_COUNT

/* The kernel's innermost function that begins like one of these decides. */
static const struct sign {
	const char *start;
	enum wait_kind kind;
} signs[] = {
	{ "io_schedule", WAIT_DISK },
	{ "folio_wait", WAIT_DISK },
	{ "wait_on_page", WAIT_DISK },
	{ "balance_dirty_pages", WAIT_DISK },
	{ "jbd2_", WAIT_DISK },
	{ "wait_transaction", WAIT_DISK },
	{ "xlog_", WAIT_DISK },
	{ "blk_", WAIT_DISK },
	{ "submit_bio", WAIT_DISK },
	{ "wb_wait", WAIT_DISK },
	{ "vfs_fsync", WAIT_DISK },
	{ "do_fsync", WAIT_DISK },
	{ "read_events", WAIT_DISK },
	{ "request_wait_answer", WAIT_DISK },
	{ "fuse_simple_request", WAIT_DISK },

	{ "futex_", FUTEX },
	{ "do_futex", FUTEX },
	{ "locks_lock", WAIT_LOCK },
	{ "flock_", WAIT_LOCK },
	{ "do_sys_flock", WAIT_LOCK },
	{ "do_lock_file", WAIT_LOCK },
	{ "fcntl_setlk", WAIT_LOCK },
	{ "mutex_lock", WAIT_LOCK },
	{ "rt_mutex", WAIT_LOCK },
	{ "rwsem_", WAIT_LOCK },
	{ "percpu_rwsem", WAIT_LOCK },
	{ "down_", WAIT_LOCK },
	{ "do_semtimedop", WAIT_LOCK },
	{ "lock_sock", WAIT_LOCK },

	{ "inet_csk_accept", WAIT_IDLE },
	{ "unix_accept", WAIT_IDLE },
	{ "do_accept", WAIT_IDLE },
	{ "sk_wait", WAIT_NETWORK },
	{ "sk_stream_wait", WAIT_NETWORK },
	{ "sock_", WAIT_NETWORK },
	{ "tcp_", WAIT_NETWORK },
	{ "udp", WAIT_NETWORK },
	{ "inet", WAIT_NETWORK },
	{ "unix_", WAIT_NETWORK },
	{ "sys_recv", WAIT_NETWORK },
	{ "sys_send", WAIT_NETWORK },
	{ "sys_connect", WAIT_NETWORK },
	{ "rpc_wait", WAIT_NETWORK },

	{ "pipe_", WAIT_PIPE },
	{ "anon_pipe_", WAIT_PIPE },
	{ "fifo_open", WAIT_PIPE },

	{ "do_nanosleep", WAIT_SLEEP },
	{ "hrtimer_nanosleep", WAIT_SLEEP },
	{ "common_nsleep", WAIT_SLEEP },

	{ "ep_poll", WAIT_IDLE },
	{ "do_epoll", WAIT_IDLE },
	{ "do_poll", WAIT_IDLE },
	{ "do_sys_poll", WAIT_IDLE },
	{ "do_select", WAIT_IDLE },
	{ "core_sys_select", WAIT_IDLE },
	{ "io_cqring_wait", WAIT_IDLE },
	{ "io_wq_worker", WAIT_IDLE },
	{ "do_wait", WAIT_IDLE },
	{ "kernel_wait", WAIT_IDLE },
	{ "do_sigtimedwait", WAIT_IDLE },
	{ "sigsuspend", WAIT_IDLE },
	{ "do_sys_pause", WAIT_IDLE },
	{ "signalfd_", WAIT_IDLE },
	{ "eventfd_read", WAIT_IDLE },
	{ "timerfd_read", WAIT_IDLE },
	{ "inotify_read", WAIT_IDLE },
	{ "n_tty_read", WAIT_IDLE },
	{ "fuse_dev_", WAIT_IDLE },
	/* A kernel thread that shows none of the above is waiting for work. */
	{ "kthread", WAIT_IDLE },
};

const char *wait_kind_name(enum wait_kind kind)
{
	static const char *const names[WAIT_KIND_COUNT] = {
		[WAIT_DISK] = "disk",   [WAIT_LOCK] = "lock",   [WAIT_NETWORK] = "network",
		[WAIT_PIPE] = "pipe",   [WAIT_OTHER] = "other", [WAIT_BRIEF] = "brief",
		[WAIT_SLEEP] = "sleep", [WAIT_IDLE] = "idle",
	};

	return names[kind];
}

static const struct sign *sign_of(const char *function)
{
	function += strspn(function, "_");
	for (const struct sign *sign = signs; sign < signs + LENGTH(signs); sign++)
		if (*function == *sign->start &&
		    strncmp(function, sign->start, strlen(sign->start)) == 0)
			return sign;
	return NULL;
}

/* Such as pthread_rwlock_wrlock, which waits as a condition variable does; but not "clock". */
static bool names_a_lock(const char *function)
{
	if (strstr(function, "rwlock") || strstr(function, "RwLock"))
		return true;
	for (const char *at = function; (at = strcasestr(at, "lock")); at++)
		if (at == function || *at == 'L' || !isalpha((unsigned char)at[-1]))
			return true;
	return false;
}

static bool in_kernel(const struct chunk *chunk, const struct chunk_frame *frame)
{
	return chunk->binaries.items[frame->binary].kind == CHUNK_BINARY_KERNEL;
}

static enum wait_kind futex_kind(const struct chunk *chunk, uint32_t stack, uint32_t flags)
{
	/* Further out, a name may be that of a lock which is held. */
	int left = 3;

	if (!(flags & CHUNK_WAIT_CONDITION))
		return WAIT_LOCK;
	for (; stack && left; stack = chunk->stacks.items[stack].caller) {
		const struct chunk_frame *frame =
			&chunk->frames.items[chunk->stacks.items[stack].frame];

		if (in_kernel(chunk, frame))
			continue;
		if (names_a_lock(chunk_text(chunk, frame->symbol)))
			return WAIT_LOCK;
		left--;
	}
	return WAIT_IDLE;
}

enum wait_kind wait_kind_of(const struct chunk *chunk, uint32_t stack, uint32_t flags)
{
	if (flags & CHUNK_WAIT_IO)
		return WAIT_DISK;
	for (; stack; stack = chunk->stacks.items[stack].caller) {
		const struct chunk_frame *frame =
			&chunk->frames.items[chunk->stacks.items[stack].frame];
		const struct sign *sign =
			in_kernel(chunk, frame) ? sign_of(chunk_text(chunk, frame->symbol)) : NULL;

		if (sign)
			return sign->kind == FUTEX ? futex_kind(chunk, stack, flags) : sign->kind;
	}
	return WAIT_OTHER;
}
