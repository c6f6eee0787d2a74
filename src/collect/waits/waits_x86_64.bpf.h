/* What waits.bpf.c needs to know of the architecture. */
#pragma once

#include "bpf/kernel_types.bpf.h"

enum {
	KERNEL_STACK_SIZE = 16384,
	USER_ADDRESS_BITS = 47,
};

struct pt_regs {
	unsigned long bp;
	unsigned long orig_ax;
	unsigned long ip;
	unsigned long sp;
} RELOCATED;

/* A task's registers from when it last entered the kernel. */
struct entry {
	long syscall; /* negative if it came by an interrupt or a fault */
	__u64 instruction;
	__u64 frame;
	__u64 stack;
};

/* Where a frame pointer points. */
struct frame_record {
	__u64 caller;
	__u64 return_address;
};

static __always_inline struct entry entry_of(struct task_struct *task)
{
	const struct pt_regs *registers = (const struct pt_regs *)bpf_task_pt_regs(task);

	return (struct entry){ (long)registers->orig_ax, registers->ip, registers->bp,
			       registers->sp };
}

/*
 * Whether the code whose stack holds `address` serves an interrupt, and not `current`. One that
 * comes in kernel mode has a stack of its own. One that comes in user mode borrows the task's.
 */
static __always_inline bool serves_interrupt(struct task_struct *current, __u64 address)
{
	__u64 stack = (__u64)BPF_CORE_READ(current, stack);

	if (!current->pid || address - stack >= KERNEL_STACK_SIZE)
		return true;
	return !(current->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING)) &&
	       entry_of(current).syscall < 0;
}
