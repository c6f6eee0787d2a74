#include "analysis/waits/wait_kind.h"

/* A function is known by how its name begins, after any underscores; a system call as sys_NAME. */
struct sign {
	const char *start;
	enum wait_kind kind;
};

/* The kernel's innermost function that is one of these decides. */
static const struct sign kernel_signs[] = {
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
	{ "request_wait_answer", WAIT_DISK },
	{ "fuse_simple_request", WAIT_DISK },

	{ "locks_lock", WAIT_LOCK },
	{ "flock_", WAIT_LOCK },
	{ "sys_flock", WAIT_LOCK },
	{ "do_lock_file", WAIT_LOCK },
	{ "fcntl_setlk", WAIT_LOCK },
	{ "mutex_lock", WAIT_LOCK },
	{ "rt_mutex", WAIT_LOCK },
	{ "rwsem_", WAIT_LOCK },
	{ "percpu_rwsem", WAIT_LOCK },
	{ "down_", WAIT_LOCK },
	{ "lock_sock", WAIT_LOCK },

	{ "futex_", WAIT_FUTEX },
	{ "do_futex", WAIT_FUTEX },
	{ "do_semtimedop", WAIT_FUTEX },
	{ "do_wait", WAIT_FUTEX },
	{ "kernel_wait", WAIT_FUTEX },
	{ "do_sigtimedwait", WAIT_FUTEX },
	{ "sigsuspend", WAIT_FUTEX },
	{ "signalfd_", WAIT_FUTEX },
	{ "eventfd_read", WAIT_FUTEX },

	{ "ep_poll", WAIT_POLL },
	{ "do_epoll", WAIT_POLL },
	{ "do_poll", WAIT_POLL },
	{ "sys_poll", WAIT_POLL },
	{ "do_select", WAIT_POLL },
	{ "core_sys_select", WAIT_POLL },
	{ "io_cqring_wait", WAIT_POLL },
	{ "sys_io_uring_enter", WAIT_POLL },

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
	{ "timerfd_read", WAIT_SLEEP },

	{ "io_wq_worker", WAIT_IDLE },
	{ "sys_pause", WAIT_IDLE },
	{ "inotify_read", WAIT_IDLE },
	{ "n_tty_read", WAIT_IDLE },
	{ "fuse_dev_", WAIT_IDLE },
	/* A kernel thread that shows none of the above is waiting for work. */
	{ "kthread", WAIT_IDLE },
	{ 0 },
};

/* Whatever a thread waits for below one of these, it is waiting for memory. */
static const struct sign memory_signs[] = {
	{ "try_to_free_", WAIT_MEMORY },
	{ "reclaim_throttle", WAIT_MEMORY },
	{ "mem_cgroup_handle_over_high", WAIT_MEMORY },
	{ "mem_cgroup_oom", WAIT_MEMORY },
	{ "mem_cgroup_out_of_memory", WAIT_MEMORY },
	{ "alloc_pages_slowpath", WAIT_MEMORY },
	{ "try_to_compact_pages", WAIT_MEMORY },
	{ "do_swap_page", WAIT_MEMORY },
	{ "shmem_swapin", WAIT_MEMORY },
	{ 0 },
};

/* Which of these have frames of their own differs between kernels. */
static const struct sign libaio_signs[] = {
	{ "read_events", WAIT_DISK },
	{ "do_io_getevents", WAIT_DISK },
	{ "sys_io_getevents", WAIT_DISK },
	{ "sys_io_pgetevents", WAIT_DISK },
	{ 0 },
};

static const struct sign page_read_signs[] = {
	{ "filemap_fault", WAIT_MEMORY },
	{ "filemap_read", WAIT_MEMORY },
	{ "filemap_get_pages", WAIT_MEMORY },
	{ "filemap_update_page", WAIT_MEMORY },
	{ "generic_file_buffered_read", WAIT_MEMORY },
	{ 0 },
};

/* A futex or a poll is a lock or an idle thread's, unless one of these functions proves which. */
static const struct sign user_signs[] = {
	{ "lll_lock_wait", WAIT_LOCK },
	{ "pthread_mutex_", WAIT_LOCK },
	{ "pthread_rwlock_", WAIT_LOCK },
	{ "ProcSleep", WAIT_LOCK }, /* PostgreSQL's queue for a row or a table */
	/* A goroutine that waits keeps no thread, so these say only that Go has one to spare. */
	{ "runtime.futex", WAIT_IDLE },
	{ 0 },
};

const char *wait_kind_name(enum wait_kind kind)
{
	static const char *const names[WAIT_KIND_COUNT] = {
		[WAIT_DISK] = "disk",  [WAIT_MEMORY] = "memory", [WAIT_LOCK] = "lock",
		[WAIT_FUTEX] = "wait", [WAIT_POLL] = "poll",     [WAIT_NETWORK] = "network",
		[WAIT_PIPE] = "pipe",  [WAIT_OTHER] = "other",   [WAIT_SLEEP] = "sleep",
		[WAIT_IDLE] = "idle",  [WAIT_BRIEF] = "brief",   [WAIT_UNEXPLAINED] = "unexplained",
	};

	return names[kind];
}

const char *wait_system_call(const char *function)
{
	static const char *const starts[] = { "x64_sys_", "ia32_sys_", "se_sys_", "do_sys_" };

	function += strspn(function, "_");
	for (size_t index = 0; index < LENGTH(starts); index++)
		if (*function == *starts[index] && has_prefix(function, starts[index]))
			return function + strlen(starts[index]);
	return NULL;
}

static const struct sign *sign_of(const struct sign *signs, const char *function)
{
	const char *call = wait_system_call(function);

	function = call ? call - strlen("sys_") : function + strspn(function, "_");
	for (const struct sign *sign = signs; sign->start; sign++)
		if (*function == *sign->start && has_prefix(function, sign->start))
			return sign;
	return NULL;
}

/* The sign of the innermost frame that has one, of the kernel's or else of the user's. */
static const struct sign *find_sign(const struct chunk *chunk, uint32_t stack,
				    const struct sign *signs, bool in_kernel)
{
	for (; stack; stack = chunk->stacks.items[stack].caller) {
		const struct chunk_frame *frame =
			&chunk->frames.items[chunk->stacks.items[stack].frame];
		bool is_kernels = chunk->binaries.items[frame->binary].kind == CHUNK_BINARY_KERNEL;
		const struct sign *sign = is_kernels == in_kernel
						  ? sign_of(signs, chunk_text(chunk, frame->symbol))
						  : NULL;

		if (sign)
			return sign;
	}
	return NULL;
}

bool wait_is_libaio(const struct chunk *chunk, uint32_t stack)
{
	return find_sign(chunk, stack, libaio_signs, true);
}

enum wait_kind wait_kind_of(const struct chunk *chunk, uint32_t stack, uint32_t flags,
			    bool thrashing)
{
	if (find_sign(chunk, stack, memory_signs, true) ||
	    (thrashing && find_sign(chunk, stack, page_read_signs, true)))
		return WAIT_MEMORY;

	const struct sign *sign = find_sign(chunk, stack, kernel_signs, true);

	if (flags & CHUNK_WAIT_IO || wait_is_libaio(chunk, stack))
		return WAIT_DISK;
	if (sign && (sign->kind == WAIT_FUTEX || sign->kind == WAIT_POLL))
		sign = find_sign(chunk, stack, user_signs, false) ?: sign;
	if (sign)
		return sign->kind;
	return stack ? WAIT_OTHER : WAIT_UNEXPLAINED;
}
