#include "budget/cpu_budget.h"

#include "base/macros.h"

/* Of a minute's budget. The rest is a margin for overhead that has not been paid or measured. */
#define RATE_PART 0.64
#define BURST_PART 0.32

/*
 * At the start every binary is new, so the bound is higher until the first payments have made up
 * for that. With the burst and the work that cannot be put off, it is still within the budget.
 */
#define ADVANCE_PART 0.17

/* Of the budget, what services' debts are paid with however much overhead there is. */
#define LEAST_PAID_PART 0.1

/* Measuring reads /proc, so it is seldom done while debts are small. */
#define CALM_INTERVAL (5 * SECOND)
#define BUSY_INTERVAL SECOND

/* How many times what is free a service may owe. Alone, at 4 it gets four fifths of the bound. */
static const double multiples[] = {
	[PRIORITY_SPARE] = 1.5, [PRIORITY_CAPTURE] = 2, [PRIORITY_LARGE] = 2.5,
	[PRIORITY_SMALL] = 4,   [PRIORITY_HEADER] = 6,
};
#define UNAVOIDABLE_MULTIPLE 1.75

void cpu_budget_begin(struct cpu_budget *budget, double cpus, uint64_t now, uint64_t used_ns)
{
	uint64_t advance_ns = (uint64_t)(cpus * ADVANCE_PART * MINUTE);

	*budget = (struct cpu_budget){ .cpus = cpus,
				       .debts.bound =
					       (uint64_t)(cpus * BURST_PART * MINUTE) + advance_ns,
				       .advance_ns = advance_ns,
				       .time = now,
				       .measured = now,
				       .used_ns = used_ns };
}

void cpu_budget_free(struct cpu_budget *budget)
{
	shares_free(&budget->debts);
}

bool cpu_budget_advance(struct cpu_budget *budget, uint64_t now)
{
	double passed_ns = (double)(now - budget->time) * budget->cpus;
	uint64_t earned_ns = (uint64_t)(passed_ns * RATE_PART);
	uint64_t least_ns = MIN((uint64_t)(passed_ns * LEAST_PAID_PART), budget->debts.total);
	uint64_t overhead_ns = MIN(budget->overhead_ns, earned_ns - least_ns);
	uint64_t repaid_ns = MIN(budget->advance_ns, earned_ns - overhead_ns);
	bool is_calm = budget->debts.total < budget->debts.bound / 4;

	budget->overhead_ns -= overhead_ns;
	shares_drain(&budget->debts, earned_ns - overhead_ns);
	budget->advance_ns -= repaid_ns;
	budget->debts.bound -= repaid_ns;
	budget->time = now;
	return now >= budget->measured + (uint64_t)(is_calm ? CALM_INTERVAL : BUSY_INTERVAL);
}

void cpu_budget_measure(struct cpu_budget *budget, uint64_t used_ns)
{
	uint64_t owed_ns = budget->overhead_ns + used_ns - MIN(budget->used_ns, used_ns);

	/* A job is charged after it has run, so it may have been taken for overhead meanwhile. */
	owed_ns -= MIN(budget->charged_ns, owed_ns);
	/* A flood must not be paid for long after it has ended. */
	budget->overhead_ns = MIN(owed_ns, budget->debts.bound / 2);
	budget->measured = budget->time;
	budget->used_ns = MAX(used_ns, budget->used_ns);
	budget->charged_ns = 0;
}

/* What is used adds to the debt and takes from what is free. */
static uint64_t room_at(const struct shares *debts, uint64_t service, double multiple)
{
	double free_ns = (double)debts->bound - (double)debts->total;
	double room_ns =
		(multiple * free_ns - (double)shares_used(debts, service)) / (1 + multiple);

	return (uint64_t)MAX(room_ns, 0);
}

uint64_t cpu_budget_room(const struct cpu_budget *budget, uint64_t service,
			 enum cpu_priority priority)
{
	return budget ? room_at(&budget->debts, service, multiples[priority]) : UINT64_MAX;
}

void cpu_budget_spend(struct cpu_budget *budget, uint64_t service, uint64_t cpu_ns)
{
	if (!budget)
		return;
	shares_add(&budget->debts, service, cpu_ns);
	budget->charged_ns += cpu_ns;
}

void cpu_budget_charge(struct cpu_budget *budget, uint64_t service, uint64_t cpu_ns)
{
	if (budget)
		cpu_budget_spend(
			budget, service,
			MIN(cpu_ns, room_at(&budget->debts, service, UNAVOIDABLE_MULTIPLE)));
}
