/* Each container takes random operations beside a plain array that models it. */
#include "unit/unit.h"

#include <stdio.h>

#include "base/array.h"
#include "base/map.h"
#include "base/row_set.h"
#include "base/string_pool.h"

enum {
	STEPS = 20000,
	KEYS = 300,
};

static void an_array_keeps_its_order_through_insertions_and_removals(void **state UNUSED)
{
	static int model[STEPS];
	ARRAY(int) array = { 0 };
	uint64_t seed = 1;
	size_t count = 0;

	for (int step = 0; step < STEPS; step++) {
		size_t index = random_below(&seed, count + 1);

		if (random_below(&seed, 4)) {
			assert_true(array_insert(&array, index, step));
			for (size_t i = count++; i > index; i--)
				model[i] = model[i - 1];
			model[index] = step;
		} else {
			size_t length = random_below(&seed, MIN(count - index, 6) + 1);

			array_remove(&array, index, length);
			count -= length;
			for (size_t i = index; i < count; i++)
				model[i] = model[i + length];
		}
		assert_int_equal(array.count, count);
	}
	assert_memory_equal(array.items, model, count * sizeof(int));
	array_free(&array);
}

static void an_insertion_may_be_given_the_arrays_own_count_and_items(void **state UNUSED)
{
	ARRAY(int) array = { 0 };

	assert_true(array_insert(&array, array.count, 7));
	assert_true(array_insert(&array, array.count, 8));
	assert_true(array_insert(&array, 0, array.items[1]));
	assert_memory_equal(array.items, ((int[]){ 8, 7, 8 }), 3 * sizeof(int));
	array_free(&array);
}

static bool is_odd(void *value, void *context UNUSED)
{
	return (uintptr_t)value & 1;
}

static void a_map_holds_what_was_put_and_not_removed(void **state UNUSED)
{
	void *model[KEYS] = { 0 };
	struct map map = { 0 };
	uint64_t seed = 2;

	for (uintptr_t step = 1; step < STEPS; step++) {
		uint64_t key = random_below(&seed, KEYS);
		size_t count = 0;

		if (step % 500 == 0) {
			map_remove_if(&map, is_odd, NULL);
			for (size_t i = 0; i < KEYS; i++)
				model[i] = is_odd(model[i], NULL) ? NULL : model[i];
		} else if (random_below(&seed, 2)) {
			assert_true(map_put(&map, key * key * key, model[key] = (void *)step));
		} else {
			assert_ptr_equal(map_remove(&map, key * key * key), TAKE(model[key]));
		}
		for (uint64_t i = 0; i < KEYS; i++) {
			assert_ptr_equal(map_get(&map, i * i * i), model[i]);
			count += model[i] != NULL;
		}
		assert_int_equal(map.count, count);
		map_for_each(entry, &map)
			count--;
		assert_int_equal(count, 0);
	}
	map_free(&map);
}

struct row {
	uint32_t key;
	uint32_t value;
};

static void a_row_set_numbers_keys_in_order_of_arrival(void **state UNUSED)
{
	ROW_SET(struct row) rows = { .set = row_set_make(sizeof(struct row), sizeof(uint32_t)) };
	uint64_t seed = 3;

	for (int round = 0; round < 3; round++) {
		struct row model[KEYS];
		uint32_t count = 0;

		for (uint32_t step = 0; step < STEPS; step++) {
			struct row row = { (uint32_t)random_below(&seed, KEYS), step };
			uint32_t number = 0;

			while (number < count && model[number].key != row.key)
				number++;
			if (number == count && step % 3 == 0)
				*(struct row *)row_set_extend(&rows.set, 1) = row;
			if (number == count)
				model[count++] = row;
			assert_int_equal(row_set_intern(&rows.set, &row), number);
		}
		assert_int_equal(rows.count, count);
		assert_memory_equal(rows.items, model, count * sizeof(struct row));
		row_set_clear(&rows.set);
	}
	row_set_free(&rows.set);
}

static void a_string_pool_keeps_each_string_once(void **state UNUSED)
{
	struct string_pool pool = { 0 };
	uint64_t seed = 4;

	for (int round = 0; round < 3; round++) {
		uint32_t numbers[KEYS] = { 0 };
		uint32_t count = 1;

		for (int step = 0; step < STEPS; step++) {
			/* Runs of NULs, so that only their lengths tell them apart. */
			static const char zeros[KEYS];
			size_t length = random_below(&seed, KEYS);

			if (length && !numbers[length]) {
				numbers[length] = count++;
				assert_true(step % 3 || string_pool_append(&pool, zeros, length));
			}
			assert_int_equal(string_pool_intern(&pool, zeros, length), numbers[length]);
			assert_int_equal(string_pool_length(&pool, numbers[length]), length);
		}
		assert_int_equal(string_pool_count(&pool), count);
		string_pool_clear(&pool);
	}
	assert_int_equal(string_pool_intern(&pool, "name and more", 4), 1);
	assert_string_equal(string_pool_get(&pool, 1), "name");
	string_pool_free(&pool);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_array_keeps_its_order_through_insertions_and_removals),
		cmocka_unit_test(an_insertion_may_be_given_the_arrays_own_count_and_items),
		cmocka_unit_test(a_map_holds_what_was_put_and_not_removed),
		cmocka_unit_test(a_row_set_numbers_keys_in_order_of_arrival),
		cmocka_unit_test(a_string_pool_keeps_each_string_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
