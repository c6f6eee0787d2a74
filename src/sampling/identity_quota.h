/*
 * Keeps a flood of tasks, renames or mappings cheap. A mapping that repeats the last costs next to
 * nothing. Beyond a service's share of CPU time or of the mappings held, its records only mark what
 * they make unknown, so that no sample gets a name that has ceased to be right; and a task that
 * only begins and ends within one drain is counted and never made.
 */
#pragma once

#include "budget/cpu_meter.h"
#include "resolve/resolver.h"

struct held_fork {
	pid_t pid, tid, parent_pid, parent_tid;
	uint64_t time; /* 0 once it has been dealt with */
	uint64_t service;
};

struct identity_quota {
	struct resolver *resolver; /* without a budget, nothing is shed */
	struct cpu_meter meter;
	struct quota cpu_ns;
	struct shares mappings;        /* the bytes that are held, as last counted */
	uint64_t uncounted;            /* about how many have been added since */
	unsigned unsettled;            /* records */
	ARRAY(struct held_fork) forks; /* that are held back until the end of the drain */
	struct map fork_by_tid;        /* one more than its index */
	/* Counts for each service, since the last cut. */
	struct shares shed_tasks;
	struct shares shed_mappings;
	struct shares shed_renames;
	struct shares evicted;
	uint64_t seen_evictions;
};

void identity_quota_begin(struct identity_quota *quota, struct resolver *resolver);
void identity_quota_free(struct identity_quota *quota);

/* As a tracker's `screen`. */
bool identity_quota_screen(struct identity_quota *quota, const struct hc_record *record);

/* Call it before a collection, so that a service with too much that has ended loses its own. */
void identity_quota_evict(struct identity_quota *quota);

/* Adds to the chunk the losses since the last call, and sees whether mappings have been freed. */
void identity_quota_put_losses(struct identity_quota *quota, uint64_t since, uint64_t until);
