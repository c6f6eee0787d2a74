/*
 * A folded row stands for several threads, and is selected only if all of them surely are. This
 * finds the rows that are not, but may hold some of the time of a thread that is.
 */
#pragma once

#include "scan/selected.h"

/* A zeroed one is empty. */
struct folded_threads {
	/* Each way in which a folded row could describe a selected thread. */
	ROW_SET(struct thread_outline) outlines;
	struct string_pool names;
	bool is_full; /* so that there are selected threads without outlines */
};

/* Learns of the selected threads that a chunk lists. False when memory runs out. */
bool folded_threads_learn(struct folded_threads *folded, const struct selected *selected,
			  const struct selection *selection);

/* For a thread row that is not selected. */
bool folded_threads_may_hide(struct folded_threads *folded, const struct chunk *chunk,
			     uint32_t thread);

void folded_threads_free(struct folded_threads *folded);
