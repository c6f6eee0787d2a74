#include "budget/cpu_meter.h"

#include "base/macros.h"

static void end_turn(struct cpu_meter *meter, uint64_t now)
{
	if (meter->since)
		shares_add(&meter->turns_ns, meter->service, now - meter->since);
	meter->since = 0;
}

void cpu_meter_start(struct cpu_meter *meter, uint64_t service)
{
	if (meter->since && meter->service == service)
		return;

	uint64_t now = clock_monotonic();

	end_turn(meter, now);
	meter->service = service;
	meter->since = now;
}

void cpu_meter_stop(struct cpu_meter *meter)
{
	if (meter->since)
		end_turn(meter, clock_monotonic());
}

void cpu_meter_settle(struct cpu_meter *meter, struct cpu_budget *budget, struct quota *quota)
{
	struct shares *turns = &meter->turns_ns;

	cpu_meter_stop(meter);
	if (!turns->total)
		return;

	uint64_t cpu_ns = thread_cpu_ns();
	double scale = MIN((double)(cpu_ns - meter->settled_cpu_ns) / (double)turns->total, 1);

	meter->settled_cpu_ns = cpu_ns;
	shares_for_each(turn, turns)
	{
		cpu_budget_charge(budget, turn.service, (uint64_t)((double)turn.used * scale));
		quota_charge(quota, turn.service, (uint64_t)((double)turn.used * scale));
	}
	shares_clear(turns);
}

void cpu_meter_free(struct cpu_meter *meter)
{
	shares_free(&meter->turns_ns);
}
