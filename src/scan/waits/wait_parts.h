/*
 * Joins the parts of waits that were summed and not listed as spans. A part that outlasts its
 * period has no waker yet, so its time is kept until waits at the same place end, and then goes to
 * their waker. Totals are exact. Which of several wakers gets what is an estimate.
 */
#pragma once

#include "chunk/copier.h"
#include "scan/waits/blocked.h"
#include "scan/waits/wait_periods.h"

/* Its user fills in the first group, all of it borrowed, and zeroes the rest. */
struct wait_parts {
	const struct wait_watch *watch;
	struct copier *copier; /* into the chunk that has the names */
	blocked_visitor *visit;
	void *context;
	bool wants_wakers;

	ARRAY(struct unended_waits) unended;
};

/* Takes a sum of parts, whose thread, stack and waker are rows of the walk's names. */
int wait_parts_add(struct wait_parts *parts, const struct chunk_wait_period *period,
		   const struct chunk_wait_sum *sum, struct hc_error *error);

/* Visits up to `ns` of the time kept for waits like `ended`, as theirs. */
int wait_parts_end(struct wait_parts *parts, struct blocked ended, int64_t ns,
		   struct hc_error *error);

/* Visits all that is kept. Call it when a stretch of periods ends. */
int wait_parts_flush(struct wait_parts *parts, struct hc_error *error);

/* Changes each of their rows to what the walk's copier makes of it. */
void wait_parts_import(struct wait_parts *parts);

void wait_parts_free(struct wait_parts *parts);
