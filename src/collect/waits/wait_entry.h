/* What the collector of waits makes, and who takes it. Times are monotonic. */
#pragma once

#include "budget/cpu_budget.h"
#include "chunk/loss.h"
#include "collect/waits/wait_stacks.h"

/* Each becomes a row of the chunk's table of that name. */
enum wait_entry_kind {
	ENTRY_TIME,
	ENTRY_CONTENDER,
	ENTRY_SUM,
	ENTRY_SPAN,
};

struct wait_entry {
	enum wait_entry_kind kind;
	int32_t tid; /* -1 if it stands for several, like the identities' pids */
	/* One thread of those that it stands for: the one with the longest wait. */
	int32_t member_pid;
	int32_t member_tid;
	/* The period; or the span, whose `until` is 0 while it lasts. */
	uint64_t since;
	uint64_t until;
	uint64_t seen; /* a time at which the thread was as described */
	struct wait_identity self;
	union {
		struct {
			struct wait_tally tally; /* of ENTRY_TIME */
			uint64_t busy_cpu_wait;
		};
		struct {
			struct wait_identity other;
			struct wait_sum sum;      /* its `other_pid` counts if `other` has none */
			struct wait_stack *stack; /* or NULL */
			uint64_t earlier; /* of a sum of parts, or a span: what sums had before */
			uint64_t holder_service; /* of a contender's `other`, or 0 */
			uint32_t flags;
		};
	};
};

/* All borrow their arguments for the call. */
struct wait_listener {
	void (*enter)(const struct wait_entry *entry, void *context);
	void (*lose)(uint64_t service, enum loss_kind kind, uint64_t count, uint64_t since,
		     uint64_t until, void *context);
	/* Of an identity's cgroup. */
	struct wait_place {
		uint64_t cgroup; /* its key */
		uint64_t service;
		bool is_recorded;
	} (*place_of)(const struct wait_identity *identity, void *context);
	/* How many living threads the service has, followed or not. */
	uint64_t (*count_threads)(uint64_t service, void *context);
	void *context;
	struct cpu_budget *budget; /* or NULL */
};
