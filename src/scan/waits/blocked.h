/* Time that a thread was blocked, as a walk over waits hands it on. */
#pragma once

#include "base/error.h"
#include "chunk/chunk.h"

/* One span, or the waits of one sum. */
struct blocked {
	/* Rows of the walk's `names`. */
	uint32_t thread;
	uint32_t stack;
	uint32_t waker;
	uint32_t flags;
	/* `ns` is spread evenly over this part of the range. */
	int64_t since;
	int64_t until;
	int64_t ns;
	uint64_t count;
	int64_t each_ns; /* how long they were, if `ns` is only some of their time; else 0 */
	/* The longest of them, whole. */
	int64_t longest_start;
	int64_t longest_ns;
	int32_t longest_tid; /* if `thread` has no tid */
	int64_t summed_ns;   /* of a span: its beginning, which is not part of this */
	bool is_span;
	bool ongoing;
	bool brief; /* a span that stayed under the threshold */
};

/* Returns 0 to go on, or -1 with `error` set. */
typedef int blocked_visitor(const struct blocked *blocked, void *context, struct hc_error *error);
