/*
 * Which query may run now. Two run at once, and over time they get a quarter of one CPU, of which
 * 10 s can be saved up. Times are monotonic. The caller holds a lock.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A zeroed one has all its savings. */
struct query_budget {
	unsigned running;
	int64_t paid_at; /* when the passing time will have paid for all queries so far */
};

/* False if the query has to wait. After true, call query_budget_end(). */
bool query_budget_begin(struct query_budget *budget, int64_t now);

/* Charges a query, whether it was answered, failed or was ended. */
void query_budget_end(struct query_budget *budget, int64_t cpu_ns, int64_t now);
