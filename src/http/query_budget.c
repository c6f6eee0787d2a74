#include "http/query_budget.h"

#include "base/clock.h"
#include "base/macros.h"

#define SAVINGS_NS (10 * SECOND)

enum {
	MOST_QUERIES = 2,
	TIME_PER_CPU_TIME = 4,
};

bool query_budget_begin(struct query_budget *budget, int64_t now)
{
	if (budget->running == MOST_QUERIES ||
	    budget->paid_at - now > SAVINGS_NS * TIME_PER_CPU_TIME)
		return false;
	budget->running++;
	return true;
}

void query_budget_end(struct query_budget *budget, int64_t cpu_ns, int64_t now)
{
	budget->running--;
	budget->paid_at = MAX(budget->paid_at, now) + cpu_ns * TIME_PER_CPU_TIME;
}
