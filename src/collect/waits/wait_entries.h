/*
 * What all parts of the collector of waits share: the period, and each service's allowance of
 * stored bytes. A period's entries are gathered here, and folded to fit before they are entered.
 */
#pragma once

#include "collect/waits/wait_fold.h"

/* Each has its own allowance. Spans are decided on first, and contenders are others' doing. */
enum wait_allowance {
	FOR_SPANS,
	FOR_SUMS, /* and times */
	FOR_CONTENDERS,
	ALLOWANCE_COUNT
};

/* It is kept for as long as it has spent anything, or has threads that are not followed. */
struct wait_service {
	uint64_t id;
	int64_t spent[ALLOWANCE_COUNT]; /* bytes, less what the passing time has allowed */
	bool has_unfollowed;            /* threads, for lack of room in the kernel */
	/* These are of the period. */
	wait_entry_list entries[ALLOWANCE_COUNT];
	uint64_t work; /* threads read and entries made */
	uint64_t cpu_ns;
	uint64_t folded_threads;
	uint64_t folded_waits;
	uint64_t unfollowed_running_ns;
	uint64_t unfollowed_cpu_wait_ns;
	bool lacks_reports;
};

struct wait_entries {
	struct wait_listener listener;
	uint64_t threshold;
	struct wait_probes *probes;
	struct wait_stacks stacks;
	uint64_t period;
	uint64_t closing; /* the period that is being closed, or 0 */
	bool wants_scan;  /* a span lacks its stack */
	uint64_t dropped; /* for lack of memory */

	/* The last that was asked for, since many threads share one. Zero the first to forget it.
	 */
	struct wait_identity placed;
	struct wait_place place;

	struct map services;
	struct wait_service unknown;
	ARRAY(struct wait_span *) unlisted; /* see wait_spans.h */
};

struct wait_place wait_entries_place_of(struct wait_entries *gathered,
					const struct wait_identity *identity);

/* Borrowed until wait_entries_close(). Never NULL: service 0 stands in. */
struct wait_service *wait_entries_service(struct wait_entries *gathered, uint64_t id);

/* How many bytes the service may store now. */
int64_t wait_entries_allowance(const struct wait_entries *gathered,
			       const struct wait_service *service, enum wait_allowance which);

/* Takes a copy of an entry of the closing period, if its cgroup is recorded. Not for spans. */
void wait_entries_add(struct wait_entries *gathered, const struct wait_entry *entry);

/* The same for one of the kernel's sums. It is a wait_sum_reader, whose context is `gathered`. */
void wait_entries_add_sum(const struct wait_sum_key *key, const struct wait_sum *sum,
			  void *context);

/* Hands an entry to the listener as it is. */
void wait_entries_enter(const struct wait_entries *gathered, const struct wait_entry *entry);

void wait_entries_lose(const struct wait_entries *gathered, uint64_t service, enum loss_kind kind,
		       uint64_t count);

/* Enters what was added, and charges the services for the thread's CPU time since `began_ns`. */
void wait_entries_close(struct wait_entries *gathered, uint64_t began_ns);

void wait_entries_free(struct wait_entries *gathered);
