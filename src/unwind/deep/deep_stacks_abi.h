/* What deep_stacks.bpf.c and its reader share. Times are monotonic nanoseconds. */
#pragma once

#include <linux/types.h>

enum {
	STACK_PAGE_SIZE = 4096,
	/* Enough for 1,000 frames that each have a buffer of 1 KiB. */
	STACK_MOST_PAGES = 320,
	STACK_HINT_SLOTS = 1024,
};

/* The part of a stack that a sample's own copy lacks. The pages follow it. */
struct stack_record {
	__u64 time; /* just before the sample's */
	__u64 due;  /* when the clock's timer was set for */
	__u64 instruction;
	__u64 stack_pointer;
	__u64 thread_top; /* the thread pointer, if the stack was taken to end there; or 0 */
	__u64 address;    /* of the first page */
	__u32 cpu;
	__u32 page_count; /* 0 if the ring had no room for them */
	__u32 wanted_pages;
	__u32 unused;
	__u8 missing[STACK_MOST_PAGES]; /* not 0 for a page that was not in memory */
};

/* What unwinding has shown of a process's stacks. Its slot is its pid, modulo their number. */
struct stack_hint {
	__u64 until;
	__u32 pid;
	__u32 unbounded_size; /* to copy of a stack whose top is unknown */
	__u32 locals_size;    /* between the top of a thread's stack and its thread pointer */
	__u32 unused;
};
