#include <stdio.h>

#include "base/text.h"
#include "symbols/code_map.h"
#include "unit.h"

enum {
	ADDRESSES = 64,
	TIMES = 200
};

static bool add(struct code_map *map, uint64_t start, uint64_t end, uint64_t time, const char *name)
{
	return code_map_add(
		map, &(struct code){ .start = start, .end = end, .since = time, .name = name });
}

static const char *name_at(const struct code_map *map, uint64_t address, uint64_t time)
{
	const struct code *code = code_map_find(map, address, time);

	return code ? code->name : "";
}

static void replaced_code_keeps_its_name_for_earlier_times(UNUSED void **state)
{
	CLEANUP(code_map_free) struct code_map map = { .max_bytes = 4096 };

	assert_true(add(&map, 100, 200, 10, "old"));
	assert_true(add(&map, 120, 130, 20, "new"));
	assert_string_equal(name_at(&map, 125, 5), "old");
	assert_string_equal(name_at(&map, 125, 19), "old");
	assert_string_equal(name_at(&map, 125, 20), "new");
	assert_string_equal(name_at(&map, 130, 20), "old");
	assert_string_equal(name_at(&map, 200, 20), "");
	assert_string_equal(name_at(&map, UINT64_MAX, 20), "");
}

static void long_names_that_differ_anywhere_stay_apart_and_valid(UNUSED void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 300; round++) {
		CLEANUP(code_map_free) struct code_map map = { .max_bytes = 4096 };
		AUTO_BUFFER struct buffer name = { 0 };
		AUTO_BUFFER struct buffer valid = { 0 };

		for (uint64_t size = 1000 + random_below(&seed, 3000); name.size < size;)
			buffer_printf(&name, "%s", random_below(&seed, 2) ? "€" : "a");
		buffer_printf(&name, "a");
		assert_true(add(&map, 100, 200, 10, buffer_text(&name)));
		*strchr(name.data + random_below(&seed, name.size), 'a') = 'b';
		assert_true(add(&map, 100, 200, 20, name.data));

		assert_string_not_equal(name_at(&map, 100, 10), name_at(&map, 100, 20));
		assert_in_range(strlen(name_at(&map, 100, 20)), 960, 1024);
		text_put_valid(&valid, name_at(&map, 100, 20));
		assert_string_equal(buffer_text(&valid), name_at(&map, 100, 20));
	}
}

static void a_full_map_loses_a_name_and_does_not_give_a_wrong_one(UNUSED void **state)
{
	CLEANUP(code_map_free) struct code_map map = { .max_bytes = 150 };

	assert_true(add(&map, 100, 200, 10, "old"));
	assert_false(add(&map, 100, 200, 20, "new"));
	assert_string_equal(name_at(&map, 100, 20), "");
	code_map_collect(&map, 20);
	assert_int_equal(map.bytes, 0);
	assert_true(add(&map, 100, 200, 30, "newer"));
}

static void a_horizon_that_never_moves_does_not_fill_the_map(UNUSED void **state)
{
	CLEANUP(code_map_free) struct code_map map = { .max_bytes = CODE_RETIRED_LIMIT * 128UL };

	for (uint64_t time = 1; time < CODE_RETIRED_LIMIT * 2UL; time++) {
		assert_true(add(&map, 100, 200, time, time % 2 ? "odd" : "even"));
		if (time % 100 == 0)
			code_map_collect(&map, 0);
	}
	assert_string_equal(name_at(&map, 100, CODE_RETIRED_LIMIT + 2), "even");
}

/* The model holds a letter, or nothing, for each address at each time. */
static void change_at_random(struct code_map *map, char model[TIMES][ADDRESSES], uint64_t time,
			     uint64_t *seed)
{
	uint64_t start = random_below(seed, ADDRESSES);
	uint64_t end = start + 1 + random_below(seed, MIN(12, ADDRESSES - start));
	char name[2] = { "\0abc"[random_below(seed, 4)] };

	assert_true(*name ? add(map, start, end, time, name)
			  : code_map_remove(map, start, end, time));
	for (; time < TIMES; time++)
		memset(&model[time][start], *name, end - start);
}

static void expect_model(const struct code_map *map, char model[TIMES][ADDRESSES], uint64_t time)
{
	for (uint64_t address = 0; address < ADDRESSES; address++) {
		const struct code *code = code_map_find(map, address, time);

		assert_int_equal(code && code->since <= time ? *code->name : 0,
				 model[time][address]);
	}
}

static void every_lookup_agrees_with_a_table_of_all_times(UNUSED void **state)
{
	for (uint64_t round = 1; round <= 40; round++) {
		CLEANUP(code_map_free) struct code_map map = { .max_bytes = UINT64_MAX };
		char model[TIMES][ADDRESSES] = { 0 };
		uint64_t seed = round;

		for (uint64_t now = 0; now < TIMES; now++) {
			uint64_t horizon = now - MIN(now, 10);

			for (uint64_t changes = random_below(&seed, 4); changes > 0; changes--)
				change_at_random(&map, model, now, &seed);
			code_map_collect(&map, horizon);
			for (uint64_t time = horizon; time <= now; time++)
				expect_model(&map, model, time);
		}
		assert_true(code_map_remove(&map, 0, UINT64_MAX, TIMES));
		code_map_collect(&map, TIMES);
		assert_int_equal(map.bytes, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(replaced_code_keeps_its_name_for_earlier_times),
		cmocka_unit_test(long_names_that_differ_anywhere_stay_apart_and_valid),
		cmocka_unit_test(a_full_map_loses_a_name_and_does_not_give_a_wrong_one),
		cmocka_unit_test(a_horizon_that_never_moves_does_not_fill_the_map),
		cmocka_unit_test(every_lookup_agrees_with_a_table_of_all_times),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
