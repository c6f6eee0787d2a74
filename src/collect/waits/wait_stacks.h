/*
 * Copies of the kernel's stacks of blocked threads. The kernel forgets those that are not in use,
 * and the stack of a thread that sleeps for days is needed at each checkpoint.
 */
#pragma once

#include "base/map.h"
#include "collect/waits/wait_probes.h"

struct wait_stack {
	uint64_t key;
	struct wait_stack *shorter[2]; /* held; by how many of the program's frames they keep */
	uint64_t costed;               /* the last of the `costings` that counted it */
	unsigned references;
	bool recent;
	bool was_entered;
	uint32_t flags; /* of enum chunk_wait_flag */
	/* For its user, who may note where it was last stored. Zero at first. */
	struct {
		int64_t chunk;
		int32_t pid;
		uint32_t row;
		uint32_t flags;
	} cache;
	size_t length;
	uint64_t chain[]; /* as in a sample, with the PERF_CONTEXT_* markers */
};

/* Its user fills in the first field and zeroes the rest. */
struct wait_stacks {
	struct wait_probes *probes;
	struct map by_key;
	uint64_t costings; /* how often the bytes that stacks would take have been added up */
};

/* A new reference, or NULL if `key` is 0 or the kernel no longer has it. */
struct wait_stack *wait_stacks_get(struct wait_stacks *stacks, uint64_t key);

/*
 * The stack with none of the program's frames, or only the innermost. Borrowed from `stack`, which
 * may be NULL, and which is itself returned if it has no more or memory runs out.
 */
struct wait_stack *wait_stacks_shorten(struct wait_stacks *stacks, struct wait_stack *stack,
				       bool with_leaf);

/* Frees those that nobody holds, and nobody has got since the last call. */
void wait_stacks_collect(struct wait_stacks *stacks);
void wait_stacks_free(struct wait_stacks *stacks);

/* About what storing it takes. Sealing keeps one copy of a stack that every second has. */
static inline int64_t wait_stack_bytes(const struct wait_stack *stack)
{
	return (int64_t)(stack->was_entered ? stack->length / 4 : stack->length * 2);
}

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
