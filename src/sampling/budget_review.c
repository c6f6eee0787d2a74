#include "sampling/budget_review.h"

#include "sampling/sampler.h"

#define DEFAULT_CPUS 0.05
/* About twice what the samples of a busy CPU cost at the default frequency. */
#define DEFAULT_FOR_A_CPU 0.0025

double budget_cpus(double configured, uint64_t frequency)
{
	double pace = MAX((double)frequency / HISTORY_FREQUENCY, 1);

	return configured
		       ?: DEFAULT_CPUS +
				  DEFAULT_FOR_A_CPU * pace * (double)sysconf(_SC_NPROCESSORS_ONLN);
}

void budget_review(struct cpu_budget *budget, double configured, uint64_t frequency,
		   uint64_t (*measure_cpu_ns)(void))
{
	if (!cpu_budget_advance(budget, clock_monotonic()))
		return;
	budget->cpus = budget_cpus(configured, frequency);
	cpu_budget_measure(budget, measure_cpu_ns());
}

void budget_put_losses(struct resolver *resolver, uint64_t since, uint64_t until)
{
	/* A chunk may be much shorter than a second, so count the seconds that begin in it. */
	uint64_t seconds = until / SECOND - MIN(since, until) / SECOND;

	if (!resolver->budget)
		return;
	shares_for_each(debt, &resolver->budget->debts) if (!cpu_budget_allows(resolver->budget,
									       debt.service))
		resolver_add_loss_of(resolver, debt.service, LOSS_OVER_CPU_BUDGET, seconds, since,
				     until);
}
