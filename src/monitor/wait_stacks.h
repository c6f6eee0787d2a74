/*
 * Copies of the kernel's stacks of blocked threads. The kernel forgets those that are not in use,
 * and the stack of a thread that sleeps for days is needed at each census.
 */
#pragma once

#include "base/map.h"
#include "monitor/wait_probes.h"

struct wait_stack {
	unsigned references;
	bool recent;
	uint32_t flags; /* of enum chunk_wait_flag */
	/* For its user, who may note where it was last stored. Zero at first. */
	struct {
		int64_t chunk;
		int32_t pid;
		uint32_t row;
		uint32_t flags;
	} memo;
	size_t length;
	uint64_t chain[]; /* as in a sample, with the PERF_CONTEXT_* markers */
};

/* Its user fills in the first field and zeroes the rest. */
struct wait_stacks {
	struct wait_probes *probes;
	struct map by_key;
	uint64_t missing; /* how many were asked for in vain */
};

/* A new reference, or NULL if `key` is 0 or the kernel no longer has it. */
struct wait_stack *wait_stacks_get(struct wait_stacks *stacks, uint64_t key);

/* Frees those that nobody holds, and nobody has got since the last call. */
void wait_stacks_collect(struct wait_stacks *stacks);
void wait_stacks_free(struct wait_stacks *stacks);

/* Both take NULL. */
static inline struct wait_stack *wait_stack_hold(struct wait_stack *stack)
{
	if (stack)
		stack->references++;
	return stack;
}

static inline void wait_stack_release(struct wait_stack *stack)
{
	if (stack)
		stack->references--;
}
