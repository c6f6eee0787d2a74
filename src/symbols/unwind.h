/* Finds the callers in a copy of the top of a user stack. It allocates nothing and never waits. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "symbols/rule.h"

/* What the kernel gave with a sample of a 64-bit task. */
struct unwind_input {
	uint64_t register_mask; /* as in sample_regs_user */
	const uint64_t *registers;
	const void *stack; /* from the stack pointer up */
	size_t stack_size;
	const uint64_t *chain; /* the user part of its walk of the frame pointers, if any */
	size_t chain_length;
};

/*
 * Is offered each frame, the innermost first, and gives the rule at `address`. That lies within the
 * call, not after it, unless the frame was interrupted. It returns NULL to end the walk: where
 * there is no rule, or no room, or where `address` is not code, and so no frame at all.
 */
typedef const struct rule *unwind_visitor(void *context, uint64_t address);

enum unwind_end {
	UNWIND_WHOLE,     /* at the thread's first function */
	UNWIND_REFUSED,   /* by the visitor */
	UNWIND_BAD_FRAME, /* a rule led to no frame further up the stack */
	UNWIND_PAST_COPY, /* the next frame lies beyond the copy, and the chain does not reach it */
};

enum unwind_end unwind(const struct unwind_input *input, unwind_visitor *visit, void *context);
