/* Questions for /proc, asked on a worker. The answers go into the tracker's tables. */
#pragma once

#include "base/worker.h"
#include "budget/cpu_budget.h"
#include "budget/quota.h"
#include "identity/tracker.h"

/* Free the worker first. */
struct proc_queries {
	struct hc_tracker *tracker;
	struct worker *worker;
	struct cpu_budget *budget;
	struct quota cpu_ns;
	struct quota proc_scan_ns;

	struct map asked; /* the jobs under way, by question and task */
	bool is_scanning;
	struct hc_error failure; /* of applying an answer; `code` is 0 if there was none */
};

/* Borrows all three. Without a budget, every question is asked. */
void proc_queries_begin(struct proc_queries *queries, struct hc_tracker *tracker,
			struct worker *worker, struct cpu_budget *budget);
void proc_queries_free(struct proc_queries *queries);

/* Has /proc and the cgroup tree scanned, unless that is under way. */
void proc_queries_scan(struct proc_queries *queries);

/*
 * Has a process's mappings read, unless those at `time` are known or can no longer be. Returns
 * whether an answer is on its way.
 */
bool proc_queries_read_maps(struct proc_queries *queries, const struct hc_task *task,
			    uint64_t time);

/*
 * Where the cgroup layout is split, has a task's version 2 cgroup read, unless it was lately.
 * Returns whether an answer is on its way that is worth waiting for.
 */
bool proc_queries_read_cgroup(struct proc_queries *queries, const struct hc_task *task,
			      uint64_t time);
