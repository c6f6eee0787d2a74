/* One thread in the collector of waits: what to enter for it when a period ends, or its span does.
 */
#pragma once

#include "collect/waits/wait_spans.h"

/* A thread that the kernel follows. */
struct wait_account {
	uint64_t task;
	uint64_t settled;       /* the end of the last period that was entered for it */
	bool is_pending;        /* so it is in the collector's list */
	bool was_scanned;       /* for the stack of its span */
	bool is_missing;        /* from the kernel's map */
	uint64_t service;       /* 0 until more than its key is known */
	struct wait_span *span; /* or NULL */
	uint64_t last_start;    /* of the last that ended, which the kernel may still show */
};

/* A thread's tally, if that is of `period`. Its `until` is left to the caller. */
struct wait_entry wait_entry_of_time(const struct wait_thread *thread, uint64_t period,
				     uint64_t seen);

/*
 * Enters the closing period of a thread, which is as it was at that period's end. Returns whether
 * to look at it again when the next ends, even if the kernel says nothing of it.
 */
bool wait_account_settle(struct wait_entries *gathered, struct wait_account *account,
			 const struct wait_thread *thread);

/* Does nothing if there is no span. If the wake-up was missed, it ends at `otherwise`. */
void wait_account_end_span(struct wait_entries *gathered, struct wait_account *account,
			   const struct wait_thread *thread, uint64_t otherwise);
