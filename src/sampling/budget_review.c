#include "sampling/budget_review.h"

#define DEFAULT_CPUS 0.05
/* About twice what the samples of a busy CPU cost at the default frequency. */
#define DEFAULT_FOR_A_CPU 0.0025

double budget_cpus(const struct history_options *options, uint64_t frequency)
{
	double pace = MAX((double)frequency / HISTORY_FREQUENCY, 1);

	return options->cpu_budget
		       ?: DEFAULT_CPUS +
				  DEFAULT_FOR_A_CPU * pace * (double)sysconf(_SC_NPROCESSORS_ONLN);
}

void budget_begin(struct cpu_budget *budget, const struct history_options *options)
{
	cpu_budget_begin(budget, budget_cpus(options, options->frequency), clock_monotonic(),
			 options->measure_cpu_ns());
}

void budget_review(struct cpu_budget *budget, const struct history_options *options,
		   uint64_t frequency)
{
	if (!cpu_budget_advance(budget, clock_monotonic()))
		return;
	budget->cpus = budget_cpus(options, frequency);
	cpu_budget_measure(budget, options->measure_cpu_ns());
}

void budget_put_losses(struct resolver *resolver, uint64_t since, uint64_t until)
{
	if (!resolver->budget)
		return;
	shares_for_each(debt, &resolver->budget->debts) if (!cpu_budget_allows(resolver->budget,
									       debt.service))
		resolver_add_loss_of(resolver, debt.service, LOSS_OVER_CPU_BUDGET, 1, since, until);
}
