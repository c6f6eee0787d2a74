/*
 * The CPU time that the recorder may use, shared among the services for whose sake it is used.
 * Whoever does costly work for a service asks first, and charges what it took afterwards. Only the
 * main thread may call these: a job measures itself, and is charged when its result is collected.
 * A NULL budget allows everything.
 */
#pragma once

#include "base/clock.h"
#include "budget/shares.h"

struct cpu_budget {
	double cpus;         /* the budget, where 1 is a whole CPU */
	struct shares debts; /* ns that were charged, and that the passing time has not yet paid */
	uint64_t time;       /* of the last review */
	uint64_t used_ns;    /* by then, in all */
	uint64_t charged_ns; /* since then */
};

/* `used_ns` is the CPU time of all the recorder's threads and child processes so far. */
void cpu_budget_begin(struct cpu_budget *budget, double cpus, uint64_t now, uint64_t used_ns);
void cpu_budget_free(struct cpu_budget *budget);

/* Pays debts with what the budget has earned, less the CPU time that nobody was charged for. */
void cpu_budget_review(struct cpu_budget *budget, uint64_t now, uint64_t used_ns);

void cpu_budget_charge(struct cpu_budget *budget, uint64_t service, uint64_t cpu_ns);

/* False while the service is over its share: put its work off, or shed it and count the loss. */
bool cpu_budget_allows(const struct cpu_budget *budget, uint64_t service);

/* The calling thread's CPU time, to measure work by. It costs a system call. */
static inline uint64_t thread_cpu_ns(void)
{
	return (uint64_t)clock_read(CLOCK_THREAD_CPUTIME_ID);
}
