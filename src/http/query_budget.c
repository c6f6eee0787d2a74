#include "http/query_budget.h"

#include "base/clock.h"

#define SAVINGS_NS (10 * SECOND)

enum {
	MOST_QUERIES = 2,
	TIME_PER_CPU_TIME = 4,
};

static void drain(struct query_budget *budget, int64_t now)
{
	int64_t earned_ns = (now - budget->drained_at) / TIME_PER_CPU_TIME;

	budget->used.bound = SAVINGS_NS;
	budget->drained_at += earned_ns * TIME_PER_CPU_TIME;
	shares_drain(&budget->used, (uint64_t)earned_ns);
}

bool query_budget_begin(struct query_budget *budget, uint64_t caller, int64_t now)
{
	drain(budget, now);
	if (budget->running == MOST_QUERIES || !shares_allow(&budget->used, caller, 0))
		return false;
	budget->running++;
	return true;
}

void query_budget_end(struct query_budget *budget, uint64_t caller, int64_t cpu_ns, int64_t now)
{
	drain(budget, now);
	budget->running--;
	shares_add(&budget->used, caller, (uint64_t)cpu_ns);
}
