/* Questions for /proc, asked on a worker. The answers go into the tracker's tables. */
#pragma once

#include "base/worker.h"
#include "budget/cpu_budget.h"
#include "budget/quota.h"
#include "identity/tracker.h"

/* Free the worker first. */
struct inquiries {
	struct hc_tracker *tracker;
	struct worker *worker;
	struct cpu_budget *budget;
	struct quota cpu_ns;
	struct quota survey_ns;

	struct map asked; /* the jobs under way, by question and task */
	bool surveying;
	struct hc_error failure; /* of applying an answer; `code` is 0 if there was none */
};

/* Borrows all three. Without a budget, every question is asked. */
void inquiries_begin(struct inquiries *inquiries, struct hc_tracker *tracker, struct worker *worker,
		     struct cpu_budget *budget);
void inquiries_free(struct inquiries *inquiries);

/* Has /proc and the cgroup tree surveyed, unless that is under way. */
void inquire_survey(struct inquiries *inquiries);

/*
 * Has a process's mappings read, unless those at `time` are known or can no longer be. Returns
 * whether an answer is on its way.
 */
bool inquire_maps(struct inquiries *inquiries, const struct hc_task *task, uint64_t time);

/*
 * Where the cgroup layout is split, has a task's version 2 cgroup read, unless it was lately.
 * Returns whether an answer is on its way that is worth waiting for.
 */
bool inquire_unified_cgroup(struct inquiries *inquiries, const struct hc_task *task, uint64_t time);
