/*
 * The rows of a chunk that say how threads spent their time; tables.h has the conventions. A thread
 * has rows only for the periods in which it ran or woke, so an idle one costs nothing.
 *
 * Where a service has too many rows, several are folded into one. Its thread, waker or holder then
 * has what they all had in common: -1 for an id that differed, and an unknown name.
 */
#pragma once

#include <stdint.h>

#include "chunk/wait_flags.h"

/* A stretch, of about a second, in which waits were added up. Its rows may be in later chunks. */
struct chunk_wait_period {
	int64_t since;
	int64_t until;
	uint64_t threshold_us; /* shorter waits kept no stack */
};

/* A thread's time in a period, but for what `wait_sums` and `wait_spans` have. */
struct chunk_thread_time {
	uint32_t period;
	uint32_t thread;
	uint64_t on_cpu_us;
	uint64_t cpu_wait_us;
	uint64_t throttled_us;
	uint64_t brief_us;       /* blocked, for less than the threshold at a time */
	uint64_t unexplained_us; /* off the CPU, in waits that did not fit or that no hook saw */
	/* Its longest wait for a CPU, if that reached the threshold. It may have begun earlier. */
	uint64_t longest_age_us; /* how long before the period's end it began */
	uint64_t longest_us;
	uint32_t longest_flags;
	uint32_t cpu_waits[WAIT_CLASS_COUNT]; /* those that ended in the period */
	/* If its thread has no tid. */
	int32_t longest_tid;
	uint64_t busy_cpu_wait_us; /* see wait_is_busy() */
};

/* Who had the CPU while a thread waited for it. */
struct chunk_contender {
	uint32_t period;
	uint32_t thread;
	uint32_t holder; /* a thread whose tid is unknown; its pid is 0 if the CPU was idle */
	uint64_t us;
};

/*
 * The times that a thread was blocked in one place, and woken by one waker, within a period.
 *
 * With CHUNK_WAIT_PARTS it takes the place of spans: `us` is this period's part of `count` waits
 * that ended in it or, with CHUNK_WAIT_UNFINISHED, outlasted it. The longest is then given whole.
 */
struct chunk_wait_sum {
	uint32_t period;
	uint32_t thread;
	uint32_t stack;
	uint32_t waker; /* a thread whose tid is unknown */
	uint32_t flags;
	uint32_t count;
	uint64_t us;
	uint64_t longest_age_us;
	uint64_t longest_us;
	uint64_t earlier_us; /* of parts: what earlier periods have of the same waits */
	int32_t longest_tid; /* if its thread has no tid */
};

/*
 * One time that a thread was blocked across the end of a period. It is listed then and in each
 * checkpoint, and once more when it ends; later rows add to earlier ones. One that never ends is
 * known to last only as long as the periods follow each other without a gap.
 */
struct chunk_wait_span {
	int64_t start;
	uint32_t thread;
	/* Not part of the key. */
	uint32_t stack;
	uint32_t flags;
	uint32_t waker;
	uint32_t end_flags;
	uint64_t length_us; /* 0 while it lasts */
	uint64_t summed_us; /* how much of its beginning is in sums of parts */
};
