/*
 * Closes the kernel's accounts of waits once a period. The kernel adds up what has ended; the
 * ledger adds what is still going on, and follows the threads that stay blocked. It looks only at
 * threads that have stirred. Times are monotonic.
 */
#pragma once

#include "monitor/wait_stacks.h"

struct wait_ledger;

/* Each becomes a row of the chunk's table of that name. */
enum wait_entry_kind {
	ENTRY_TIME,
	ENTRY_RIVAL,
	ENTRY_SUM,
	ENTRY_SPAN,
};

struct wait_entry {
	enum wait_entry_kind kind;
	int32_t tid;
	/* The period; or the span, whose `until` is 0 while it lasts. */
	uint64_t since;
	uint64_t until;
	uint64_t seen; /* a time at which the thread was as described */
	struct wait_party self;
	union {
		struct wait_tally tally; /* of ENTRY_TIME */
		struct {
			struct wait_party other;
			struct wait_sum sum;
			struct wait_stack *stack; /* or NULL */
			uint32_t flags;
		};
	};
};

/* Both borrow their arguments for the call. */
struct wait_listener {
	void (*enter)(const struct wait_entry *entry, void *context);
	void (*lose)(const char *kind, uint64_t count, uint64_t since, uint64_t until,
		     void *context);
	void *context;
};

/* Starts a thread. */
struct wait_ledger *wait_ledger_start(const struct wait_options *options,
				      const struct wait_listener *listener, struct hc_error *error);

/* Frees the stacks too, held or not. */
void wait_ledger_free(struct wait_ledger *ledger);

void wait_ledger_set_anchor(struct wait_ledger *ledger, uint64_t anchor);

/* Takes in the kernel's reports. Call it often, and whenever the descriptor is readable. */
void wait_ledger_read(struct wait_ledger *ledger);
int wait_ledger_descriptor(const struct wait_ledger *ledger);

/* When the open period began. */
uint64_t wait_ledger_period(const struct wait_ledger *ledger);

/* Ends the open period now, enters it, and begins the next. */
void wait_ledger_close(struct wait_ledger *ledger);

/* Enters every span that still lasts once more. */
void wait_ledger_take_census(struct wait_ledger *ledger);
