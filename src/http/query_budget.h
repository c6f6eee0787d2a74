/*
 * Which query may run now. Two run at once, and over time they get a quarter of one CPU, of which
 * 10 s can be saved up. Once that is spent, only callers who are over their share of it wait. Times
 * are monotonic, and a lock must be held.
 */
#pragma once

#include "budget/shares.h"

/* A zeroed one has all its savings. Free `used` with shares_free(). */
struct query_budget {
	unsigned running;
	struct shares used; /* each caller's CPU time that the passing time has yet to pay for */
	int64_t drained_at;
};

/* False if the query has to wait. After true, call query_budget_end(). */
bool query_budget_begin(struct query_budget *budget, uint64_t caller, int64_t now);

/* Charges a query, whether it was answered, failed or was ended. */
void query_budget_end(struct query_budget *budget, uint64_t caller, int64_t cpu_ns, int64_t now);
