/* One thread in the ledger of waits: what to enter for it when a period ends, or its span does. */
#pragma once

#include "monitor/wait_ledger.h"

/* What all accounts share. */
struct wait_books {
	struct wait_listener listener;
	uint64_t threshold;
	struct wait_probes *probes;
	struct wait_stacks stacks;
	uint64_t period;
	uint64_t closing;  /* the period that is being closed, or 0 */
	bool wants_survey; /* a span lacks its stack */
};

/* A thread that the kernel follows. */
struct wait_account {
	uint64_t task;
	uint64_t settled; /* the end of the last period that was entered for it */
	bool stirring;    /* so it is in the ledger's list */
	bool surveyed;    /* for the stack of its span */
	int32_t tid;
	/* Its span, if `start` is not 0. */
	uint64_t start;
	uint64_t last_start; /* of the last that ended, which the kernel may still show */
	struct wait_stack *stack;
	uint32_t flags;
	struct wait_party self;
};

void wait_books_enter(const struct wait_books *books, const struct wait_entry *entry);

/* A thread's tally, if that is of `period`. Its `until` is left to the caller. */
struct wait_entry wait_entry_of_time(const struct wait_thread *thread, uint64_t period,
				     uint64_t seen);

/*
 * Enters the closing period of a thread, which is as it was at that period's end. Returns whether
 * to look at it again when the next ends, even if the kernel says nothing of it.
 */
bool wait_account_settle(struct wait_books *books, struct wait_account *account,
			 const struct wait_thread *thread);

/* Both do nothing if there is no span. If the wake-up was missed, it ends at `otherwise`. */
void wait_account_end_span(struct wait_books *books, struct wait_account *account,
			   const struct wait_thread *thread, uint64_t otherwise);
void wait_account_list_span(struct wait_books *books, const struct wait_account *account);
