/*
 * Joins the parts of waits that were summed and not listed as spans. A part that outlasts its
 * period has no waker yet, so its time is kept until waits at the same place end, and then goes to
 * their waker. Totals are exact. Which of several wakers gets what is an estimate.
 */
#pragma once

#include "scan/waits/wait_periods.h"

struct blocked;
struct selected_waits_walk;

/* A zeroed one is empty. */
struct wait_parts {
	ARRAY(struct unended_waits) unended;
};

/* Takes a sum of parts, whose thread, stack and waker are rows of the walk's names. */
int wait_parts_add(struct selected_waits_walk *walk, const struct chunk_wait_period *period,
		   const struct chunk_wait_sum *sum, struct hc_error *error);

/* Visits up to `ns` of the time kept for waits like `ended`, as theirs. */
int wait_parts_end(struct selected_waits_walk *walk, struct blocked ended, int64_t ns,
		   struct hc_error *error);

/* Visits all that is kept. Call it when a stretch of periods ends. */
int wait_parts_flush(struct selected_waits_walk *walk, struct hc_error *error);

/* Changes each of their rows to what the walk's copier makes of it. */
void wait_parts_import(struct selected_waits_walk *walk);

void wait_parts_free(struct wait_parts *parts);
