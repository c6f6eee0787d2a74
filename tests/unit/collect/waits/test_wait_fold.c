#include "collect/waits/wait_fold.h"

#include <linux/perf_event.h>

#include "unit/unit.h"

enum {
	SERVICE = 10,
	PLACES = 3,
};

/* The kernel's frame is the `place`, and the program's outermost is the `caller`. */
static struct wait_stack *stack_at(struct wait_stacks *stacks, uint64_t place, uint64_t caller)
{
	const uint64_t chain[] = { PERF_CONTEXT_KERNEL, place, PERF_CONTEXT_USER, 0x1000, caller };
	uint64_t key = (caller * PLACES + place) << 1 | 1;
	struct wait_stack *stack = map_get(&stacks->by_key, key);

	if (!stack) {
		stack = calloc(1, sizeof(*stack) + sizeof(chain));
		stack->key = key;
		stack->length = LENGTH(chain);
		memcpy(stack->chain, chain, sizeof(chain));
		assert_true(map_put(&stacks->by_key, key, stack));
	}
	return wait_stack_hold(stack);
}

static struct wait_identity identity(uint64_t cgroup, int32_t pid, uint64_t name)
{
	return (struct wait_identity){ cgroup, cgroup, .comm_words = { name + 1 }, .pid = pid };
}

static struct wait_entry sum_of(struct wait_identity self, int32_t tid, struct wait_stack *stack,
				uint64_t ns)
{
	return (struct wait_entry){ ENTRY_SUM, tid, .self = self, .stack = stack,
				    .sum = { ns, 1, .longest = ns } };
}

/* Leaves nothing held that was not let go of. */
static void finish(wait_entry_list *entries, struct wait_stacks *stacks)
{
	array_for_each(entry, entries)
		wait_stack_release(entry->stack);
	for (int round = 0; round < 3; round++)
		wait_stacks_collect(stacks);
	assert_int_equal(stacks->by_key.count, 0);
	wait_stacks_free(stacks);
	array_free(entries);
}

static uint64_t variety(uint64_t *seed)
{
	return 1 + random_below(seed, 2) * random_below(seed, 300);
}

static void any_group_fits_and_keeps_the_time_of_each_place(void **state UNUSED)
{
	for (uint64_t round = 0, seed = 1; round < 100; round++) {
		uint64_t cgroups = variety(&seed), pids = variety(&seed), names = variety(&seed);
		uint64_t callers = variety(&seed), wakers = variety(&seed);
		struct wait_stacks stacks = { 0 };
		wait_entry_list entries = { 0 };
		uint64_t totals[PLACES] = { 0 };
		uint64_t count = 0;

		for (int32_t tid = 1; tid <= 600; tid++, count++) {
			uint64_t place = random_below(&seed, PLACES);
			struct wait_entry entry =
				sum_of(identity(SERVICE + random_below(&seed, cgroups),
						1 + (int32_t)random_below(&seed, pids),
						random_below(&seed, names)),
				       tid, stack_at(&stacks, place, random_below(&seed, callers)),
				       1 + random_below(&seed, 1000000));
			uint64_t waker = 1 + random_below(&seed, wakers);

			entry.other = identity(waker, (int32_t)waker, waker);
			totals[place] += entry.sum.total;
			assert_true(array_append(&entries, entry));
		}
		assert_in_range(wait_fold(&entries, 500, SERVICE, &stacks), 1, 500);
		array_for_each(entry, &entries) {
			totals[entry->stack->chain[1]] -= entry->sum.total;
			count -= entry->sum.count;
			/* What they all had in common is not lost. */
			assert_true(pids > 1 || cgroups > 1 || entry->self.pid == 1);
			assert_true(names > 1 || cgroups > 1 || !entry->self.nameless);
			assert_true(wakers > 1 || entry->other.pid == 1);
			assert_true(callers > 1 || entry->stack->length == 5);
		}
		assert_int_equal(totals[0] | totals[1] | totals[2] | count, 0);
		finish(&entries, &stacks);
	}
}

static void threads_go_before_stacks_and_the_odd_one_stays(void **state UNUSED)
{
	struct wait_stacks stacks = { 0 };
	wait_entry_list entries = { 0 };

	for (int32_t tid = 0; tid <= 1000; tid++)
		assert_true(
			array_append(&entries, sum_of(identity(SERVICE, 1, 0), tid + 1,
						      stack_at(&stacks, !tid, tid % 10), 1000)));
	wait_fold(&entries, 500, SERVICE, &stacks);
	assert_int_equal(entries.count, 11);
	array_for_each(entry, &entries) {
		assert_int_equal(entry->stack->length, 5);
		assert_int_equal(entry->tid, entry->stack->chain[1] ? 1 : -1);
	}
	finish(&entries, &stacks);
}

static void the_stack_with_most_of_the_time_stays_whole(void **state UNUSED)
{
	struct wait_stacks stacks = { 0 };
	wait_entry_list entries = { 0 };

	for (uint64_t caller = 0; caller < 1000; caller++)
		assert_true(array_append(&entries, sum_of(identity(SERVICE, 1, 0), 1,
							  stack_at(&stacks, 0, caller), 1000)));
	entries.items[0].sum.count = 500;
	entries.items[0].sum.total *= 500;
	wait_fold(&entries, 500, SERVICE, &stacks);
	assert_int_equal(entries.count, 2);
	assert_int_equal(entries.items[0].stack->length, 5);
	assert_int_equal(entries.items[1].stack->length, 4);
	assert_int_equal(entries.items[1].tid, 1);
	finish(&entries, &stacks);
}

static void holders_in_many_cgroups_become_their_service_and_spare_the_waiter(void **state UNUSED)
{
	struct wait_stacks stacks = { 0 };
	wait_entry_list entries = { 0 };

	for (int32_t pid = 100; pid < 600; pid++)
		assert_true(array_append(
			&entries,
			(struct wait_entry){ ENTRY_CONTENDER, 7, .self = identity(SERVICE, 7, 0),
					     .other = identity((uint64_t)pid, pid, 1),
					     .holder_service = 99, .sum.total = 3 }));
	wait_fold(&entries, 400, SERVICE, &stacks);
	assert_int_equal(entries.count, 1);
	assert_int_equal(entries.items->sum.total, 1500);
	assert_true(entries.items->other.cgroup == 99 && entries.items->other.and_below);
	assert_true(entries.items->tid == 7 && !entries.items->self.nameless);
	finish(&entries, &stacks);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_group_fits_and_keeps_the_time_of_each_place),
		cmocka_unit_test(threads_go_before_stacks_and_the_odd_one_stays),
		cmocka_unit_test(the_stack_with_most_of_the_time_stays_whole),
		cmocka_unit_test(holders_in_many_cgroups_become_their_service_and_spare_the_waiter),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
