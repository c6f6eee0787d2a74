/*
 * Closes the kernel's accounts of waits once a period. The kernel adds up what has ended; the
 * collector adds what is still going on, and follows the threads that stay blocked. It looks only
 * at threads that have stirred, and folds the entries of a service that has too many. Times are
 * monotonic.
 */
#pragma once

#include "budget/cpu_budget.h"
#include "chunk/loss.h"
#include "collect/waits/wait_stacks.h"

struct wait_collector;

/* Each becomes a row of the chunk's table of that name. */
enum wait_entry_kind {
	ENTRY_TIME,
	ENTRY_RIVAL,
	ENTRY_SUM,
	ENTRY_SPAN,
};

struct wait_entry {
	enum wait_entry_kind kind;
	int32_t tid; /* -1 if it stands for several, like the parties' pids */
	/* One thread of those that it stands for: the one with the longest wait. */
	int32_t member_pid;
	int32_t member_tid;
	/* The period; or the span, whose `until` is 0 while it lasts. */
	uint64_t since;
	uint64_t until;
	uint64_t seen; /* a time at which the thread was as described */
	struct wait_party self;
	union {
		struct {
			struct wait_tally tally; /* of ENTRY_TIME */
			uint64_t busy_cpu_wait;
		};
		struct {
			struct wait_party other;
			struct wait_sum sum;      /* its `other_pid` counts if `other` has none */
			struct wait_stack *stack; /* or NULL */
			uint64_t earlier; /* of a sum of parts, or a span: what sums had before */
			uint32_t flags;
		};
	};
};

/* All borrow their arguments for the call. */
struct wait_listener {
	void (*enter)(const struct wait_entry *entry, void *context);
	void (*lose)(uint64_t service, enum loss_kind kind, uint64_t count, uint64_t since,
		     uint64_t until, void *context);
	/* Of a party's cgroup. */
	struct wait_home {
		uint64_t cgroup; /* its key */
		uint64_t service;
		bool is_recorded;
	} (*home_of)(const struct wait_party *party, void *context);
	void *context;
	struct cpu_budget *budget; /* or NULL */
};

/* Starts a thread. */
struct wait_collector *wait_collector_start(const struct wait_options *options,
					    const struct wait_listener *listener,
					    struct hc_error *error);

/* Frees the stacks too, held or not. */
void wait_collector_free(struct wait_collector *collector);

void wait_collector_set_anchor(struct wait_collector *collector, uint64_t anchor);

/* Takes in the kernel's reports. Call it often, and whenever the descriptor is readable. */
void wait_collector_read(struct wait_collector *collector);
int wait_collector_descriptor(const struct wait_collector *collector);

/* When the open period began. */
uint64_t wait_collector_period(const struct wait_collector *collector);

/* Ends the open period now, enters it, and begins the next. */
void wait_collector_close(struct wait_collector *collector);

/* Enters every span that still lasts once more. */
void wait_collector_take_census(struct wait_collector *collector);
