/* Holds history's CPU budget against what it has really used, and stores who is over a share. */
#pragma once

#include "resolve/resolver.h"

/* The budget while sampling at `frequency`, where 1 is a whole CPU. `configured` may be 0. */
double budget_cpus(double configured, uint64_t frequency);

/* Call it every tick. `measure_cpu_ns` gives the CPU time used so far. */
void budget_review(struct cpu_budget *budget, double configured, uint64_t frequency,
		   uint64_t (*measure_cpu_ns)(void));

/* Adds a loss for each service whose work is being put off or shed. */
void budget_put_losses(struct resolver *resolver, uint64_t since, uint64_t until);
