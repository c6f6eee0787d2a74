/*
 * What waits.bpf.c and its reader share. Times are monotonic nanoseconds. A period is known by its
 * start, and the reader ends one by storing the start of the next.
 */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#include "chunk/wait_flags.h"

/* Marks the id of a cgroup of version 2, where perf_event is on version 1. */
#define WAIT_KEY_UNIFIED (1ULL << 63)

enum {
	/* Of threads and reports, a service may have this many times what is free. */
	WAIT_SHARE_OF_FREE = 3,
	WAIT_KERNEL_DEPTH = 48,
	WAIT_USER_DEPTH = 64,
	WAIT_LOG_LENGTH = 32, /* a power of two */
	/* A thread's CPU waits are blamed on someone each time that they add up to this. */
	WAIT_BLAME_GRAIN_NS = 250000,
};

struct wait_identity {
	__u64 cgroup;  /* in the hierarchy that holds perf_event; 0 if there is nobody */
	__u64 unified; /* in version 2 */
	union {
		char comm[16];
		__u64 comm_words[2];
	};
	__s32 pid;       /* -1 if it stands for several */
	__u16 interrupt; /* of a waker: 1 if it was no thread */
	__u8 nameless;   /* 1 if it stands for several names */
	__u8 and_below;  /* 1 if it stands for the cgroups below its own too */
};

/* Each half is leaf first, and ends at a zero. */
struct wait_addresses {
	__u64 kernel[WAIT_KERNEL_DEPTH];
	__u64 user[WAIT_USER_DEPTH];
	__u64 flags; /* CHUNK_WAIT_TRUNCATED */
};

/* What ended within a period, counted from the period's start at the earliest. */
struct wait_tally {
	__u64 on_cpu;
	__u64 cpu_wait;
	__u64 throttled;
	__u64 brief;
	__u64 unexplained;
	__u64 unblamed;
	__u64 longest; /* wait for a CPU */
	__u64 longest_start;
	__u32 longest_flags;
	__u32 cpu_waits[WAIT_CLASS_COUNT];
};

enum wait_state {
	THREAD_RUNNING,
	THREAD_RUNNABLE,
	THREAD_BLOCKED, /* and runnable from `woken` on, if that is after `since` */
};

struct wait_thread {
	/* All that the end of a span takes. */
	__u64 since; /* when it took its state */
	__u64 woken;
	__u64 stack; /* the key of its addresses, or 0 */
	__u16 state;
	__u16 flags;     /* CHUNK_WAIT_IO, CHUNK_WAIT_ROUGH_START */
	__u16 throttled; /* its cgroup was, when it became runnable */
	__u16 credit;    /* how many more stacks may be taken in vain */
	struct wait_identity waker;

	__u64 period; /* the last in which it was switched; that of the tally */
	__s32 tid;
	__u32 cpu; /* on whose queue it is, or last was */
	__u64 service;
	struct wait_identity self;
	struct wait_tally tally;

	/* For the kernel's side alone. */
	__u64 cgroups;          /* the address of its css_set */
	__u64 runtime;          /* the scheduler's own count, at `since` */
	__u64 delay;            /* and its sum of waits for a CPU */
	__u64 queue;            /* the address of its cfs_rq when it last left a CPU */
	__u64 queue_mark;       /* how long that had been throttled by then */
	__u64 migrated;         /* when it last moved from one queue to another */
	__u32 migrated_from;    /* a CPU */
	__u8 renames;           /* in its period */
	bool is_alone;          /* in its process */
	bool is_end_unreported; /* the reader has not been told that its last wait ended */
	bool is_reported;       /* so the reader looks at it when its period ends */
};

/* An earlier `woken` is of a wake-up that came before the thread had left its CPU. */
static inline bool is_woken(const struct wait_thread *thread)
{
	return thread->state == THREAD_BLOCKED && thread->woken > thread->since;
}

/* The last of a thread's switches, if no hook saw it. */
enum missed_switch {
	MISSED_NOTHING,
	MISSED_SWITCH_IN,
	MISSED_SWITCH_OUT,
};

enum wait_report_kind {
	REPORT_CHANGED, /* only its key: it has been woken, or is one of many that are new */
	REPORT_RESUMED, /* as the next, of one whose last period the reader has had */
	REPORT_TURNED,  /* it is about to be switched for the first time in this period */
	REPORT_BEGUN,   /* it is new, or new to the scope or to its cgroup */
	REPORT_ENDED,   /* it has exited, or left its cgroup */
};

/*
 * A record of the ring, so that the reader need look only at threads that have changed. It has as
 * many of these bytes as its kind needs, and the rest count as zeroes.
 */
struct wait_report {
	__u64 task; /* the thread's key */
	__u64 period;
	__u64 kind;
	struct wait_thread thread;
};

enum wait_sum_kind {
	SUM_OF_WAITS,
	SUM_OF_CONTENDER,
	/* Parts of the tallies of threads that ended without a report. */
	SUM_OF_RUNNING,
	SUM_OF_CPU_WAIT,
	SUM_OF_THROTTLED,
	SUM_OF_BRIEF,
	SUM_OF_UNEXPLAINED,
	SUM_OF_LONGEST,
	SUM_OF_CLASS, /* the first of WAIT_CLASS_COUNT; their totals are counts */
};

struct wait_sum_key {
	struct wait_identity self;
	struct wait_identity other; /* the waker, or the CPU's holder */
	__u64 stack;
	__s32 tid; /* -1 if it stands for several */
	__u16 flags;
	__u16 kind;
};

/* What a key can do without, so that more waits share it. */
enum wait_detail {
	DROP_TID = 1,
	DROP_COMM = 2,
	DROP_PID = 4,
	DROP_OTHER_COMM = 8,
	DROP_OTHER_PID = 16,
	DROP_OTHER = 32,
};

static inline __attribute__((always_inline)) void wait_identity_drop(struct wait_identity *identity,
								     bool comm, bool pid)
{
	if (comm && identity->pid) {
		identity->comm_words[0] = identity->comm_words[1] = 0;
		identity->nameless = true;
	}
	if (pid && identity->pid)
		identity->pid = -1;
}

static inline __attribute__((always_inline)) void wait_key_drop(struct wait_sum_key *key,
								unsigned details)
{
	if (details & DROP_TID)
		key->tid = -1;
	wait_identity_drop(&key->self, details & DROP_COMM, details & DROP_PID);
	wait_identity_drop(&key->other, details & DROP_OTHER_COMM, details & DROP_OTHER_PID);
	if (details & DROP_OTHER)
		key->other = (struct wait_identity){ .interrupt = key->other.interrupt };
}

struct wait_sum {
	__u64 total;
	__u64 count;
	__u64 longest;
	__u64 longest_start;
	/* Whose the longest was. */
	__s32 pid;
	__s32 tid;
	__s64 other_pid; /* of one of those that the key's `other` stands for */
};

/* Who had a CPU lately. Each had it until the next began. */
struct wait_log {
	__u64 count;
	__u64 pooling; /* the last turn that has ended stands for short ones */
	struct wait_turn {
		__u64 start;
		struct wait_identity holder;
	} turns[WAIT_LOG_LENGTH];
	__u64 apart[7]; /* keeps each CPU's log off its neighbour's cache lines */
};

enum wait_overflow {
	OVERFLOW_THREADS,
	OVERFLOW_SUMS,
	OVERFLOW_REPORTS,
	/* The time of threads that the map has no room for. */
	OVERFLOW_RUNNING_NS,
	OVERFLOW_CPU_WAIT_NS,
	OVERFLOW_COUNT
};

/* What each period has a fixed number of. */
enum wait_room {
	ROOM_FOR_SUMS,
	ROOM_FOR_CONTENDERS,
	ROOM_FOR_STACKS,  /* that are new */
	ROOM_FOR_REPORTS, /* of threads that begin or end */
	WAIT_ROOM_COUNT
};

/* What a service, or the whole host, has of the maps. */
struct wait_usage {
	__s64 threads;
	__u64 period;
	__u32 taken[WAIT_ROOM_COUNT];
	__u32 reports; /* their bytes since the ring was last emptied, and while it was filling */
	__u64 drains;
	__u64 overflows[OVERFLOW_COUNT]; /* these only grow */
};

/* Whether so many threads are followed that some service may be at its share of them. */
static inline bool threads_are_scarce(const struct wait_usage *host, __s64 limit)
{
	return host->threads >= WAIT_SHARE_OF_FREE * (limit - host->threads);
}
