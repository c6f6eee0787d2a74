/* A sample's call stack, from addresses to named frames. */
#pragma once

#include "chunk/chunk.h"
#include "identity/task.h"
#include "resolve/frame_cache.h"
#include "symbolizer/symbolizer.h"
#include "unwind/deep/deep_stacks.h"

enum {
	STACK_DEPTH_LIMIT = 2048,
	REPEAT_HINT_BITS = 8,
	STACK_HINT_BITS = 12,
	FRAME_HINT_BITS = 11,
	BINARY_HINT_BITS = 6
};

struct stack_frame {
	struct location location; /* a caller's is that of its call: the return address less one */
	enum chunk_binary_kind kind;
	/* With a cache: the row that it gave, and then `location` has only its rule; or 0. */
	uint32_t row;
	struct code_address at;
	uint32_t stored_row; /* while the stack is being stored */
};

/* Its strings are borrowed from the symbolizer and the task table. */
struct stack_trace {
	/* Optional. It trades space for speed: the chunk may then hold a stack more than once. */
	struct frame_cache *cache;
	struct deep_stacks *deep_stacks; /* optional too */
	size_t depth;
	bool truncated;
	enum chunk_cut cut; /* why, if it is */
	bool pending;       /* a binary is still being captured: a later try may name more */
	bool in_user;       /* the sample has user addresses, so the address space mattered */
	struct stack_frame frames[STACK_DEPTH_LIMIT]; /* leaf first */
	/* Rows that recent stacks had. They are checked before use, so never stale. */
	uint32_t stack_hints[1 << STACK_HINT_BITS];
	uint32_t frame_hints[1 << FRAME_HINT_BITS];
	uint32_t binary_hints[1 << BINARY_HINT_BITS];
	/* Likewise, where this stack last had an address. A recursion names each of its own once.
	 */
	uint16_t repeat_hints[1 << REPEAT_HINT_BITS];
};

/* `task` may be NULL. */
void stack_trace_take(struct stack_trace *trace, struct symbolizer *symbolizer,
		      const struct hc_task *task, const struct hc_record *sample);

static inline uint16_t stack_trace_sample_flags(const struct stack_trace *trace)
{
	return trace->truncated ? chunk_cut_flags(trace->cut) : 0;
}

/* Returns the row of the stack. */
uint32_t stack_trace_store(struct stack_trace *trace, struct chunk *chunk);

/* A task as the owner of what its process had mapped at `time`, or has now. */
struct mapping_owner mapping_owner_at(const struct hc_task *task, uint64_t time);

static inline struct mapping_owner mapping_owner_of(const struct hc_task *task)
{
	return mapping_owner_at(task, UINT64_MAX);
}
