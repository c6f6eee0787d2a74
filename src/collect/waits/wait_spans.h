/*
 * Waits that outlast a period. One is listed by itself if its service can afford that, and then
 * costs nothing more until it ends. Otherwise each period's part of it goes into a sum, which can
 * be folded with others, until it ends or has lasted long enough to be worth listing after all.
 */
#pragma once

#include "collect/waits/wait_entries.h"

struct wait_span {
	enum {
		SPAN_NEW,
		SPAN_SUMMED,
		SPAN_LISTED,
	} state;
	int32_t tid;
	uint32_t flags;
	uint64_t start;
	uint64_t summed_until;
	uint64_t end;             /* 0 while it lasts */
	struct wait_stack *stack; /* held, or NULL */
	struct wait_identity self;
	struct wait_identity waker;
};

/* For a thread that is blocked as the period closes. NULL when memory runs out. */
struct wait_span *wait_span_begin(struct wait_entries *gathered, const struct wait_thread *thread);

/* Enters it once more, if it is one that is listed. */
void wait_span_list(struct wait_entries *gathered, const struct wait_span *span);

/* Takes back a span whose `end` has been set. */
void wait_span_end(struct wait_entries *gathered, struct wait_span *span, bool gained_stack);

/* Lists or sums those that are not listed yet, for the closing period. */
void wait_spans_close(struct wait_entries *gathered);

/* Frees those that are not listed. */
void wait_spans_free(struct wait_entries *gathered);
