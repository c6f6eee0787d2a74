#include "unit/unit.h"

#include <semaphore.h>

#include "base/clock.h"
#include "base/timed_worker.h"

enum {
	CAPACITY = 64,
	PATIENCE_MS = 100,
	HEALTHY = 1000,
};

struct rig {
	struct lane *lane;
	sem_t answers;
	unsigned done;
	unsigned dropped;
};

/* It hangs unless its resource is HEALTHY. */
struct errand {
	struct job job;
	struct rig *rig;
	uint64_t resource;
};

static uint64_t resource_of(const struct job *job)
{
	return ((const struct errand *)job)->resource;
}

static void run(struct job *job)
{
	if (resource_of(job) != HEALTHY)
		sem_wait(&((struct errand *)job)->rig->answers);
}

static void finish(struct job *job)
{
	AUTO_FREE struct errand *errand = (struct errand *)job;

	errand->rig->done += job->ran;
	errand->rig->dropped += !job->ran;
}

static bool submit(struct rig *rig, uint64_t resource)
{
	struct errand *errand = malloc(sizeof(*errand));

	*errand = (struct errand){ { .run = run, .finish = finish }, rig, resource };
	if (lane_submit(rig->lane, &errand->job))
		return true;
	free(errand);
	return false;
}

static void begin(struct rig *rig)
{
	struct lane_options options = { "test", CAPACITY, PATIENCE_MS * MILLISECOND, resource_of };

	*rig = (struct rig){ .lane = lane_new(&options, NULL) };
	sem_init(&rig->answers, 0, 0);
}

static void collect_until(struct rig *rig, unsigned done)
{
	for (; rig->done < done; usleep(1000))
		lane_collect(rig->lane);
}

static void answer(struct rig *rig, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		sem_post(&rig->answers);
	collect_until(rig, rig->done + count);
}

static void jobs_behind_one_that_hangs_are_done_and_it_is_reported_once(UNUSED void **state)
{
	struct rig rig;

	begin(&rig);
	assert_true(submit(&rig, 1) && submit(&rig, HEALTHY));
	collect_until(&rig, 1);
	assert_null(lane_take_stuck(rig.lane, HOUR));
	assert_int_equal(resource_of(lane_take_stuck(rig.lane, 0)), 1);
	assert_null(lane_take_stuck(rig.lane, 0));
	answer(&rig, 1);
	assert_true(lane_free(rig.lane));
}

static void a_resource_that_hangs_holds_two_threads_and_a_bounded_queue(UNUSED void **state)
{
	const unsigned kept = 2 + LANE_MOST_BEHIND;
	struct rig rig;

	begin(&rig);
	for (int i = 0; i < CAPACITY - 1; i++)
		assert_true(submit(&rig, 1));
	assert_true(submit(&rig, HEALTHY));
	collect_until(&rig, 1);
	assert_int_equal(rig.dropped, CAPACITY - 1 - kept);
	assert_false(submit(&rig, 1));
	answer(&rig, kept);
	assert_true(submit(&rig, 1));
	answer(&rig, 1);
	assert_true(lane_free(rig.lane));
}

static void the_threads_set_aside_are_bounded_and_their_places_reused(UNUSED void **state)
{
	struct rig rig;

	begin(&rig);
	for (unsigned round = 0; round < 2; round++) {
		unsigned before = rig.done;

		for (uint64_t resource = 0; resource < LANE_MOST_ASIDE; resource++)
			assert_true(submit(&rig, resource));
		assert_true(submit(&rig, HEALTHY) && submit(&rig, LANE_MOST_ASIDE) &&
			    submit(&rig, HEALTHY));
		collect_until(&rig, before + 1);
		for (int i = 0; i < 3 * PATIENCE_MS; i++, usleep(1000))
			lane_collect(rig.lane);
		assert_int_equal(rig.done, before + 1);
		answer(&rig, LANE_MOST_ASIDE + 1);
		collect_until(&rig, before + LANE_MOST_ASIDE + 3);
	}
	assert_true(lane_free(rig.lane));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(jobs_behind_one_that_hangs_are_done_and_it_is_reported_once),
		cmocka_unit_test(a_resource_that_hangs_holds_two_threads_and_a_bounded_queue),
		cmocka_unit_test(the_threads_set_aside_are_bounded_and_their_places_reused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
