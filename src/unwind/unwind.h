/* Finds the callers in a copy of the top of a user stack. It allocates nothing and never waits. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "unwind/rule.h"

/* More of a stack, taken at the same instant. A zeroed one is empty. */
struct stack_pages {
	uint64_t address;
	size_t page_size;
	size_t count;
	const uint8_t *missing; /* for each, not 0 if it could not be read */
	const void *bytes;
};

/* What the kernel gave with a sample of a 64-bit task. */
struct unwind_input {
	uint64_t register_mask; /* as in sample_regs_user */
	const uint64_t *registers;
	const void *stack; /* from the stack pointer up */
	size_t stack_size;
	const uint64_t *chain; /* the user part of its walk of the frame pointers, if any */
	size_t chain_length;
	struct stack_pages pages;
	uint64_t *reached; /* if not NULL, gets the stack pointer of the last frame in the copies */
};

/* By its DWARF number. 0 if it was not sampled. */
uint64_t unwind_register(const struct unwind_input *input, unsigned number);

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
