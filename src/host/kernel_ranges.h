/* Stretches of the running kernel's code by which a stack tells its context without being named. */
#pragma once

#include <linux/types.h>

struct code_range {
	__u64 start;
	__u64 size; /* 0 if it is unknown */
};

struct kernel_ranges {
	struct code_range interrupt_entry;
	struct code_range own_softirq; /* where a thread runs the softirqs that it has raised */
};
