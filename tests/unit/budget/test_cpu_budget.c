#include "unit/unit.h"

#include "budget/cpu_budget.h"

#define CPUS 0.055
#define TICK (100 * MILLISECOND)

enum {
	TICKS_A_MINUTE = MINUTE / TICK,
	TICKS = 5 * TICKS_A_MINUTE,
	SEEDS = 60,
	TENANT = 1,
	NEIGHBOUR = 1000,
};

struct simulation {
	struct cpu_budget budget;
	unsigned seed;
	int tick;
	uint64_t used_ns[TICKS + 1]; /* by the end of each tick */
};

static void begin(struct simulation *simulation, unsigned seed)
{
	*simulation = (struct simulation){ .seed = seed };
	cpu_budget_begin(&simulation->budget, CPUS, 0, 0);
}

/* False at the end. */
static bool next_tick(struct simulation *simulation)
{
	uint64_t used_ns = simulation->used_ns[simulation->tick];

	if (cpu_budget_advance(&simulation->budget, (uint64_t)simulation->tick * TICK))
		cpu_budget_measure(&simulation->budget, used_ns);
	if (simulation->tick == TICKS)
		return false;
	simulation->used_ns[++simulation->tick] = used_ns;
	return true;
}

static unsigned below(struct simulation *simulation, unsigned bound)
{
	return (unsigned)rand_r(&simulation->seed) % bound;
}

/* Uses as much of `wanted_ns` as there is room for, and returns that. */
static uint64_t work(struct simulation *simulation, uint64_t service, enum cpu_priority priority,
		     uint64_t wanted_ns)
{
	uint64_t cpu_ns = MIN(wanted_ns, cpu_budget_room(&simulation->budget, service, priority));

	cpu_budget_spend(&simulation->budget, service, cpu_ns);
	simulation->used_ns[simulation->tick] += cpu_ns;
	return cpu_ns;
}

/* Takes `part` of the budget whatever the room. Service 0 stands for overhead. */
static void work_unasked(struct simulation *simulation, uint64_t service, double part)
{
	uint64_t cpu_ns = (uint64_t)(part * CPUS * TICK);

	if (service)
		cpu_budget_charge(&simulation->budget, service, cpu_ns);
	simulation->used_ns[simulation->tick] += cpu_ns;
}

/* As a part of the budget. */
static double dearest_minute(const struct simulation *simulation)
{
	const uint64_t *used_ns = simulation->used_ns;
	uint64_t most_ns = 0;

	for (int tick = TICKS_A_MINUTE; tick <= TICKS; tick++)
		most_ns = MAX(most_ns, used_ns[tick] - used_ns[tick - TICKS_A_MINUTE]);
	return (double)most_ns / (CPUS * MINUTE);
}

/* Spells of idleness, of a trickle and of greed, by up to 256 services, begin at random. */
static void no_minute_goes_over_whatever_services_ask_for(void **state UNUSED)
{
	struct simulation simulation;
	double dearest = 0;

	for (unsigned seed = 0; seed < SEEDS; seed++) {
		unsigned services = 1, requests = 0, wanted_ns = 1;
		double unavoidable = 0;

		begin(&simulation, seed);
		while (next_tick(&simulation)) {
			if (below(&simulation, TICKS_A_MINUTE / 2) == 0) {
				services = 1U << below(&simulation, 9);
				requests = 4 * below(&simulation, 3);
				wanted_ns = 1U << (18 + below(&simulation, 13));
				unavoidable =
					CPU_BUDGET_UNAVOIDABLE_PART * below(&simulation, 3) / 2;
			}
			work_unasked(&simulation, below(&simulation, 1 + seed % 3), unavoidable);
			for (unsigned i = 0; i < requests; i++)
				work(&simulation, 1 + below(&simulation, services),
				     below(&simulation, PRIORITY_HEADER + 1), wanted_ns);
		}
		dearest = MAX(dearest, dearest_minute(&simulation));
		cpu_budget_free(&simulation.budget);
	}
	assert_in_range((uint64_t)(1000 * dearest), 900, 999);
}

static void a_neighbour_has_room_at_once_beside_a_flood_that_is_over_the_budget(void **state UNUSED)
{
	struct simulation simulation;
	uint64_t names_ns = 0;

	for (begin(&simulation, 0); next_tick(&simulation);) {
		work_unasked(&simulation, TENANT, 5);
		work_unasked(&simulation, NEIGHBOUR, 0.02);
		names_ns += work(&simulation, TENANT, PRIORITY_SMALL, SECOND);
		assert_false(cpu_budget_allows(&simulation.budget, TENANT));
		assert_true(cpu_budget_allows(&simulation.budget, NEIGHBOUR));
		assert_true(cpu_budget_room(&simulation.budget, NEIGHBOUR, PRIORITY_SMALL) >
			    150 * MILLISECOND);
	}
	/* The tenant's own names go on too, with what its neighbour leaves of a tenth. */
	assert_in_range((uint64_t)(100 * (double)names_ns / (CPUS * TICKS * TICK)), 8, 14);
	cpu_budget_free(&simulation.budget);
}

static void there_is_more_room_at_the_start_than_after_a_calm_minute(void **state UNUSED)
{
	struct simulation simulation;

	begin(&simulation, 0);
	assert_true(cpu_budget_room(&simulation.budget, TENANT, PRIORITY_LARGE) >
		    1100 * MILLISECOND);
	while (simulation.tick < TICKS_A_MINUTE)
		next_tick(&simulation);
	assert_true(cpu_budget_room(&simulation.budget, TENANT, PRIORITY_LARGE) <
		    800 * MILLISECOND);
	cpu_budget_free(&simulation.budget);
}

static void greedy_services_get_equal_parts_however_late_they_come(void **state UNUSED)
{
	struct simulation simulation;
	uint64_t got_ns[2] = { 0 };

	for (begin(&simulation, 0); next_tick(&simulation);) {
		for (int i = 0; i < (simulation.tick > TICKS_A_MINUTE ? 2 : 1); i++) {
			uint64_t cpu_ns =
				work(&simulation, TENANT + (uint64_t)i, PRIORITY_LARGE, SECOND);

			got_ns[i] += simulation.tick > 2 * TICKS_A_MINUTE ? cpu_ns : 0;
		}
	}
	assert_in_range(100 * got_ns[0] / MAX(got_ns[1], 1), 90, 110);
	cpu_budget_free(&simulation.budget);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_minute_goes_over_whatever_services_ask_for),
		cmocka_unit_test(
			a_neighbour_has_room_at_once_beside_a_flood_that_is_over_the_budget),
		cmocka_unit_test(there_is_more_room_at_the_start_than_after_a_calm_minute),
		cmocka_unit_test(greedy_services_get_equal_parts_however_late_they_come),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
