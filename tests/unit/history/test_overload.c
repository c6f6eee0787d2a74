#include "history/overload.h"
#include "unit/unit.h"

static bool review(struct overload *overload, const char *loss)
{
	struct chunk *chunk = chunk_new();

	if (loss)
		chunk_add(chunk, losses, .count = 1, .kind = chunk_add_string(chunk, loss));

	bool spare = overload_review(overload, chunk);

	chunk_free(chunk);
	return spare;
}

/* Overflows until stacks are spared, and returns for how many chunks they are. */
static unsigned provoke_rest(struct overload *overload)
{
	unsigned chunks = 1;

	assert_false(review(overload, "lost-records"));
	assert_false(review(overload, "lost-records"));
	assert_true(review(overload, "lost-records"));
	while (review(overload, NULL))
		chunks++;
	return chunks;
}

static void stalls_and_other_losses_are_no_overload(UNUSED void **state)
{
	struct overload overload = { 0 };

	for (int i = 0; i < 30; i++)
		assert_false(review(&overload, i % 3 ? "lost-records" : "late-names"));
}

static void rests_grow_while_the_overload_lasts_and_shrink_after_it(UNUSED void **state)
{
	static const unsigned rests[] = { 10, 20, 40, 80, 160, 320, 600, 600 };
	struct overload overload = { 0 };

	for (size_t i = 0; i < LENGTH(rests); i++)
		assert_int_equal(provoke_rest(&overload), rests[i]);
	for (int i = 0; i < 600; i++)
		assert_false(review(&overload, NULL));
	assert_int_equal(provoke_rest(&overload), rests[0]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stalls_and_other_losses_are_no_overload),
		cmocka_unit_test(rests_grow_while_the_overload_lasts_and_shrink_after_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
