/*
 * Divides a thread's CPU time among the services that it works for, a microsecond at a time.
 * Reading the thread's own clock is a system call, so turns are timed by the monotonic clock, and
 * are scaled down together if the thread was not running throughout.
 */
#pragma once

#include "budget/cpu_budget.h"
#include "budget/quota.h"

/* A zeroed one is stopped. */
struct cpu_meter {
	struct shares turns_ns; /* since it was last settled */
	uint64_t service;       /* whose turn it is */
	uint64_t since;         /* 0 while it is stopped */
	uint64_t settled_cpu_ns;
};

/* Begins the service's turn, unless it is that already. */
void cpu_meter_start(struct cpu_meter *meter, uint64_t service);
void cpu_meter_stop(struct cpu_meter *meter);

/* Stops it, and charges each service's time to both. Call it every tick. */
void cpu_meter_settle(struct cpu_meter *meter, struct cpu_budget *budget, struct quota *quota);

void cpu_meter_free(struct cpu_meter *meter);
