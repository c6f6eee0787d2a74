/* Holds history's CPU budget against what it has really used, and stores who is over a share. */
#pragma once

#include "history/history.h"
#include "resolve/resolver.h"

/* The budget that the options give while sampling at `frequency`, where 1 is a whole CPU. */
double budget_cpus(const struct history_options *options, uint64_t frequency);

void budget_begin(struct cpu_budget *budget, const struct history_options *options);

/* Call it every tick. */
void budget_review(struct cpu_budget *budget, const struct history_options *options,
		   uint64_t frequency);

/* Adds a loss for each service whose work is being put off or shed. */
void budget_put_losses(struct resolver *resolver, uint64_t since, uint64_t until);
