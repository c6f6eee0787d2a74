#include "budget/cpu_budget.h"

#include "base/macros.h"

/* This much of a minute's budget may be spent at once. The rest is earned as the minute passes. */
#define BURST_PART 0.25
/* Debts are paid with this much of the earnings, however much the work that is nobody's takes. */
#define LEAST_PAID_PART 0.2

void cpu_budget_begin(struct cpu_budget *budget, double cpus, uint64_t now, uint64_t used_ns)
{
	*budget = (struct cpu_budget){ .cpus = cpus,
				       .debts.bound = (uint64_t)(cpus * BURST_PART * MINUTE),
				       .time = now,
				       .used_ns = used_ns };
}

void cpu_budget_free(struct cpu_budget *budget)
{
	shares_free(&budget->debts);
}

void cpu_budget_review(struct cpu_budget *budget, uint64_t now, uint64_t used_ns)
{
	double earned_ns = (double)(now - budget->time) * budget->cpus * (1 - BURST_PART);
	uint64_t spent_ns = used_ns - MIN(budget->used_ns, used_ns);
	/* A job is charged after it has run, so what is charged may have been spent earlier. */
	double uncharged_ns = (double)spent_ns - (double)MIN(budget->charged_ns, spent_ns);

	shares_drain(&budget->debts,
		     (uint64_t)MAX(earned_ns - uncharged_ns, earned_ns * LEAST_PAID_PART));
	budget->time = now;
	budget->used_ns = MAX(used_ns, budget->used_ns);
	budget->charged_ns = 0;
}

void cpu_budget_charge(struct cpu_budget *budget, uint64_t service, uint64_t cpu_ns)
{
	if (!budget)
		return;
	shares_add(&budget->debts, service, cpu_ns);
	budget->charged_ns += cpu_ns;
}

bool cpu_budget_allows(const struct cpu_budget *budget, uint64_t service)
{
	return !budget || shares_allow(&budget->debts, service, 0);
}
