/* What the losses in a store mean for its health. */
#include "unit/store/recording.h"

#include "health/health.h"
#include "sampling/budget_review.h"
#include "store/write_queue.h"

/* Stores a loss for each of so many services, or with none, one for the whole host. */
static bool degrades(enum loss_kind kind, uint64_t services)
{
	struct store_writer *writer = store_writer_open(STORE_DIRECTORY, STORE_DIRECTORY,
							&(struct store_limits){ GIB, DAY }, NULL);
	AUTO_CHUNK struct chunk *chunk = make_second(0, 1, 1);
	CLEANUP(health_free) struct health health = { 0 };
	struct write_queue queue;
	struct hc_error error;
	bool is_problem = false;

	assert_non_null(writer);
	chunk->since = clock_wall() - 2 * SECOND;
	chunk->until = chunk->samples.items[0].time = chunk->since + SECOND;
	for (uint64_t service = services > 0; service <= services; service++) {
		uint32_t cgroup = service ? chunk_add(chunk, cgroups, .id = service,
						      .path = numbered(chunk, "/tenant-", service))
					  : 0;

		chunk_add(chunk, losses, chunk->since, chunk->until, 5,
			  .kind = chunk_add_string(chunk, loss_name(kind)), .cgroup = cgroup);
	}
	write_queue_begin(&queue, writer);
	assert_done(write_queue_send(&queue, chunk, &error) == 0, error);
	write_queue_free(&queue);
	store_writer_close(writer, NULL);

	assert_done(health_assess(&health, ".", chunk->since - SECOND, &error) == 0, error);
	assert_true(health.losses.count > 0);
	array_for_each(problem, &health.problems)
		is_problem |= strstr(problem->message, loss_name(kind)) != NULL;
	return is_problem;
}

static void a_loss_by_a_share_is_a_problem_only_if_it_names_no_service(UNUSED void **state)
{
	static const enum loss_kind kinds[] = { LOSS_EVICTED_NAMES, LOSS_UNFOLLOWED_SWITCHES,
						LOSS_UNEXPLAINED_WAITS, LOSS_LOST_WAIT_RECORDS };

	for (size_t i = 0; i < LENGTH(kinds); i++) {
		assert_false(degrades(kinds[i], 1));
		assert_false(degrades(kinds[i], 40)); /* more than are named */
		assert_true(degrades(kinds[i], 0));
	}
}

static void short_chunks_over_the_budget_add_up_to_their_seconds(UNUSED void **state)
{
	AUTO_CHUNK struct chunk *chunk = chunk_new();
	struct cpu_budget budget = { .cpus = 0.05 };
	struct resolver resolver = { .cgroups = hc_cgroups_new(NULL),
				     .chunk = chunk,
				     .budget = &budget };
	uint64_t seconds = 0;

	shares_add(&budget.debts, 7, 100 * SECOND);
	for (uint64_t time = SECOND; time < 4 * SECOND; time += SECOND / 4)
		budget_put_losses(&resolver, time, time + SECOND / 4);
	array_for_each(loss, &chunk->losses)
		seconds += loss->count;
	assert_int_equal(seconds, 3);
	cpu_budget_free(&budget);
	hc_cgroups_free(resolver.cgroups);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_loss_by_a_share_is_a_problem_only_if_it_names_no_service),
		cmocka_unit_test(short_chunks_over_the_budget_add_up_to_their_seconds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
