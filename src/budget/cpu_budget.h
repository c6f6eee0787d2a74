/*
 * The CPU time that the recorder may use, shared among the services for whose sake it is used.
 *
 * What is used for a service is its debt, which the passing time pays. All debts together have a
 * bound, and that bound plus a minute's payments is less than a minute's budget. A service may owe
 * a multiple of what is still free of the bound, so some is always left for a service that owes
 * little. That keeps every minute within the budget, as long as the work that cannot be put off
 * takes no more than CPU_BUDGET_UNAVOIDABLE_PART of it.
 *
 * Only the main thread may call these. A NULL budget allows everything.
 */
#pragma once

#include "base/clock.h"
#include "budget/shares.h"

#define CPU_BUDGET_UNAVOIDABLE_PART 0.5

/* As a service's debt grows, its work stops in this order. */
enum cpu_priority {
	PRIORITY_SPARE,   /* detail that can be shed, and beginning to parse a large binary */
	PRIORITY_CAPTURE, /* holding a file that no sample needs yet */
	PRIORITY_LARGE,   /* a large binary that is begun, or that samples go on needing */
	PRIORITY_SMALL,   /* an outline, a small binary, or the lines of a map file */
	PRIORITY_HEADER,  /* a build id, by which a query can find the names later */
};

struct cpu_budget {
	double cpus;          /* the budget, where 1 is a whole CPU */
	struct shares debts;  /* ns */
	uint64_t advance_ns;  /* the part of their bound that only the start has */
	uint64_t overhead_ns; /* the debt that is no service's, and is paid first */
	uint64_t time;        /* up to which debts have been paid */
	uint64_t measured;    /* when the CPU time was last measured */
	uint64_t used_ns;     /* by then, in all */
	uint64_t charged_ns;  /* since then */
};

/* `used_ns` is the CPU time of all the recorder's threads and child processes so far. */
void cpu_budget_begin(struct cpu_budget *budget, double cpus, uint64_t now, uint64_t used_ns);
void cpu_budget_free(struct cpu_budget *budget);

/* Pays debts with what has been earned. Call it every tick. Returns whether to measure next. */
bool cpu_budget_advance(struct cpu_budget *budget, uint64_t now);

/* Whatever has been used and was not charged is overhead. */
void cpu_budget_measure(struct cpu_budget *budget, uint64_t used_ns);

/* How much the service may use now, for work that can wait. Charge that with cpu_budget_spend(). */
uint64_t cpu_budget_room(const struct cpu_budget *budget, uint64_t service,
			 enum cpu_priority priority);
void cpu_budget_spend(struct cpu_budget *budget, uint64_t service, uint64_t cpu_ns);

/*
 * Charges work that could not wait. It can put the service over its share, but what goes much
 * beyond that is overhead, so that a flood leaves room for names: the service's own, and others'.
 */
void cpu_budget_charge(struct cpu_budget *budget, uint64_t service, uint64_t cpu_ns);

/* False while the service is over its share: put its work off, or shed it and count the loss. */
static inline bool cpu_budget_allows(const struct cpu_budget *budget, uint64_t service)
{
	return cpu_budget_room(budget, service, PRIORITY_SPARE) > 0;
}

/* The calling thread's CPU time, to measure work by. It costs a system call. */
static inline uint64_t thread_cpu_ns(void)
{
	return (uint64_t)clock_read(CLOCK_THREAD_CPUTIME_ID);
}
