#include "unit/scan/recording.h"

#include <stdio.h>

#include "analysis/flame/flame_scan.h"
#include "analysis/flame/flame_shape.h"
#include "base/buffer.h"

static void build(struct flame *flame, struct recording *recording)
{
	struct selection selection = everything();
	struct hc_error error;

	selection.off_cpu_on_request = true;
	assert_done(scan_alone(&recording->source, &error, flame_scan, flame, &selection) == 0,
		    error);
}

static void put_path(struct buffer *path, const struct flame *flame, uint32_t node)
{
	uint32_t chain[16];
	size_t depth = 0;

	for (; node; node = flame->nodes.items[node].caller)
		chain[depth++] = flame->nodes.items[node].frame;
	while (depth--) {
		const char *name = flame_text(flame, flame->frames.items[chain[depth]].name);

		buffer_printf(path, "%s%s", name ? name : "?", depth ? ";" : "");
	}
}

/* Of a stack, written like "app;main;work", from `since` on. */
static uint64_t period_of(const struct flame *flame, const char *stack, int64_t since)
{
	const struct flame_side *side = &flame->sides[FLAME_SUBJECT];
	uint64_t period = 0;

	array_for_each(cell, &side->cells) {
		AUTO_BUFFER struct buffer path = { 0 };

		put_path(&path, flame, cell->node);
		if (strcmp(buffer_text(&path), stack) == 0 &&
		    side->origin + cell->step * side->step_ns >= since)
			period += cell->weight.period;
	}
	return period;
}

static void callees_follow_their_caller_by_name(void **state UNUSED)
{
	static const char *const expected[] = { "", "app", "app;a", "app;a;y", "app;a;z", "app;b" };
	RECORDING(recording);
	AUTO_FLAME struct flame flame = { 0 };
	struct chunk *chunk = add_chunk(&recording, 0, 1);

	add_sample(chunk, .stack = "b");
	add_sample(chunk, .stack = "a;z");
	add_sample(chunk, .stack = "a;y", .cgroup = "/other");
	build(&flame, &recording);
	assert_int_equal(flame.nodes.count, LENGTH(expected));
	for (uint32_t node = 0; node < flame.nodes.count; node++) {
		AUTO_BUFFER struct buffer path = { 0 };

		put_path(&path, &flame, node);
		assert_string_equal(buffer_text(&path), expected[node]);
	}
}

enum {
	SAMPLES = 300
};

struct drawn {
	char stack[32];
	int second;
	uint64_t period;
};

static void check_against(const struct flame *flame, const struct drawn *all, int from_second)
{
	for (size_t i = 0; i < SAMPLES; i += 7) {
		uint64_t period = 0;

		for (size_t j = 0; j < SAMPLES; j++)
			if (strcmp(all[i].stack, all[j].stack) == 0 && all[j].second >= from_second)
				period += all[j].period;
		assert_int_equal(period_of(flame, all[i].stack, AT(from_second)), period);
	}
}

static void any_stack_keeps_its_weight_and_time_however_long_the_steps(void **state UNUSED)
{
	for (uint64_t round = 1; round <= 5; round++) {
		RECORDING(recording);
		AUTO_FLAME struct flame flame = { 0 };
		struct chunk *chunks[] = { add_chunk(&recording, 0, 100),
					   add_chunk(&recording, 100, 200) };
		struct drawn all[SAMPLES];
		uint64_t seed = round;

		for (struct drawn *each = all; each < all + SAMPLES; each++) {
			int used = snprintf(each->stack, sizeof(each->stack), "app");

			for (uint64_t depth = 1 + random_below(&seed, 4); depth > 0; depth--)
				used += snprintf(each->stack + used, sizeof(each->stack) - used,
						 ";%c", 'a' + (int)random_below(&seed, 3));
			each->second = (int)random_below(&seed, 200);
			each->period = 1 + random_below(&seed, 1000);
			add_sample(chunks[each->second / 100], each->second,
				   .period = (int64_t)each->period,
				   .stack = each->stack + strlen("app;"),
				   .cgroup = random_below(&seed, 2) ? "/a" : "/b");
		}
		build(&flame, &recording);
		assert_int_equal(flame.sides[0].step_ns, SECOND);
		check_against(&flame, all, 0);
		check_against(&flame, all, 77);
		while (flame_lengthen_steps(&flame.sides[0]))
			;
		assert_int_equal(flame.sides[0].step_ns, 10 * SECOND);
		check_against(&flame, all, 120);
	}
}

static void the_steps_cover_only_what_was_recorded(void **state UNUSED)
{
	struct selection hour = { .since = AT(0), .until = AT(3600) };
	RECORDING(recording);
	AUTO_FLAME struct flame flame = { 0 };

	add_sample(add_chunk(&recording, 3000, 3020), 3019.95, .stack = "a");
	assert_int_equal(scan_alone(&recording.source, NULL, flame_scan, &flame, &hour), 0);
	assert_int_equal(flame.sides[0].origin, AT(3000));
	assert_int_equal(flame.sides[0].step_count, 200);
	assert_int_equal(flame.sides[0].cells.items[0].step, 199);
}

static void waits_come_unasked_and_are_not_shown_first(void **state UNUSED)
{
	RECORDING(recording);
	AUTO_FLAME struct flame flame = { 0 };
	struct chunk *chunk = add_chunk(&recording, 0, 5);

	add_sample(chunk, 1, .event = OFF_CPU_EVENT);
	add_sample(chunk, 2, .event = OFF_CPU_EVENT);
	add_sample(chunk, .time = 3);
	build(&flame, &recording);
	assert_int_equal(flame.events.count, 2);
	assert_false(flame_is_off_cpu(&flame, flame_main_event(&flame)));
}

static void the_rarest_stacks_are_cut_and_counted(void **state UNUSED)
{
	RECORDING(recording);
	AUTO_FLAME struct flame flame = { .limits = { 4, 100 } };
	struct chunk *chunk = add_chunk(&recording, 0, 1);

	add_sample(chunk, .stack = "main;hot", .period = 100);
	add_sample(chunk, .stack = "main;cold;colder", .period = 2);
	add_sample(chunk, .stack = "main;cool", .period = 3);
	build(&flame, &recording);
	assert_int_equal(flame.nodes.count, 5);
	assert_int_equal(period_of(&flame, "app;main;hot", 0), 100);
	assert_int_equal(period_of(&flame, "app;main;[rare]", 0), 5);
	assert_string_equal(flame.sides[0].coverage.losses.items[0].kind, "rare-stacks");
	assert_int_equal(flame.sides[0].coverage.losses.items[0].count, 2);
}

static uint64_t period_in(const struct flame *flame, const char *cgroup)
{
	uint64_t period = 0;

	array_for_each(cell, &flame->sides[FLAME_SUBJECT].cells)
		if (strcmp(flame_text(flame, flame->cgroups.items[cell->cgroup].path), cgroup) == 0)
			period += cell->weight.period;
	return period;
}

static void folding_on_the_way_keeps_totals_and_the_stacks_that_show(void **state UNUSED)
{
	static const struct flame_limits limits[] = { { 40, 100000 }, { 100000, 400 } };

	for (size_t round = 0; round < LENGTH(limits); round++) {
		RECORDING(recording);
		AUTO_FLAME struct flame flame = { .limits = limits[round] };
		struct chunk *chunk = add_chunk(&recording, 0, 200);
		uint64_t seed = 1;

		for (int second = 0; second < 200; second++) {
			char stack[32];

			add_sample(chunk, second, .stack = "main;hot", .cgroup = "/wild",
				   .period = 1000);
			if (second >= 160)
				add_sample(chunk, second, .stack = "main;late", .cgroup = "/wild",
					   .period = 1000);
			if (second % 50 == 0)
				add_sample(chunk, second, .stack = "main;quiet", .cgroup = "/quiet",
					   .period = 1);
			for (int i = 0; i < 30; i++) {
				snprintf(stack, sizeof(stack), "main;f%d;g%d",
					 (int)random_below(&seed, 300),
					 (int)random_below(&seed, 9));
				add_sample(chunk, second, .stack = stack, .cgroup = "/wild",
					   .period = 10);
			}
		}
		build(&flame, &recording);
		assert_in_range(flame.nodes.count, 10, 2 * limits[round].nodes);
		assert_in_range(flame.sides[0].cells.count, 10, limits[round].cells);
		assert_int_equal(period_in(&flame, "/wild"), 240 * 1000 + 6000 * 10);
		assert_int_equal(period_of(&flame, "app;main;hot", 0), 200 * 1000);
		assert_int_equal(period_of(&flame, "app;main;hot", AT(100)), 100 * 1000);
		assert_int_equal(period_of(&flame, "app;main;late", 0), 40 * 1000);
		assert_int_equal(period_of(&flame, "app;main;quiet", 0), 4);
		assert_string_equal(flame.sides[0].coverage.losses.items[0].kind, "rare-stacks");
		assert_in_range(flame.sides[0].coverage.losses.items[0].count, 3000, 6000);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(callees_follow_their_caller_by_name),
		cmocka_unit_test(any_stack_keeps_its_weight_and_time_however_long_the_steps),
		cmocka_unit_test(the_steps_cover_only_what_was_recorded),
		cmocka_unit_test(waits_come_unasked_and_are_not_shown_first),
		cmocka_unit_test(the_rarest_stacks_are_cut_and_counted),
		cmocka_unit_test(folding_on_the_way_keeps_totals_and_the_stacks_that_show),
	};

	setenv("TZ", "UTC", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
