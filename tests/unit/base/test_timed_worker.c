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
	struct timed_worker *timed;
	sem_t answers;
	unsigned done;
	unsigned dropped;
};

/* It hangs unless its resource is HEALTHY. */
struct session_call {
	struct job job;
	struct rig *rig;
	uint64_t resource;
};

static uint64_t resource_of(const struct job *job)
{
	return ((const struct session_call *)job)->resource;
}

static void run(struct job *job)
{
	if (resource_of(job) != HEALTHY)
		sem_wait(&((struct session_call *)job)->rig->answers);
}

static void finish(struct job *job)
{
	AUTO_FREE struct session_call *call = (struct session_call *)job;

	call->rig->done += job->ran;
	call->rig->dropped += !job->ran;
}

static bool submit(struct rig *rig, uint64_t resource)
{
	struct session_call *call = malloc(sizeof(*call));

	*call = (struct session_call){ { .run = run, .finish = finish }, rig, resource };
	if (timed_worker_submit(rig->timed, &call->job))
		return true;
	free(call);
	return false;
}

static void begin(struct rig *rig)
{
	struct timed_worker_options options = { "test", CAPACITY, PATIENCE_MS * MILLISECOND,
						resource_of };

	*rig = (struct rig){ .timed = timed_worker_new(&options, NULL) };
	sem_init(&rig->answers, 0, 0);
}

static void collect_until(struct rig *rig, unsigned done)
{
	for (; rig->done < done; usleep(1000))
		timed_worker_collect(rig->timed);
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
	assert_null(timed_worker_take_stuck(rig.timed, HOUR));
	assert_int_equal(resource_of(timed_worker_take_stuck(rig.timed, 0)), 1);
	assert_null(timed_worker_take_stuck(rig.timed, 0));
	answer(&rig, 1);
	assert_true(timed_worker_free(rig.timed));
}

static void a_resource_that_hangs_holds_two_threads_and_a_bounded_queue(UNUSED void **state)
{
	const unsigned kept = 2 + TIMED_WORKER_MOST_BEHIND;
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
	assert_true(timed_worker_free(rig.timed));
}

static void the_threads_set_aside_are_bounded_and_their_places_reused(UNUSED void **state)
{
	struct rig rig;

	begin(&rig);
	for (unsigned round = 0; round < 2; round++) {
		unsigned before = rig.done;

		for (uint64_t resource = 0; resource < TIMED_WORKER_MOST_ASIDE; resource++)
			assert_true(submit(&rig, resource));
		assert_true(submit(&rig, HEALTHY) && submit(&rig, TIMED_WORKER_MOST_ASIDE) &&
			    submit(&rig, HEALTHY));
		collect_until(&rig, before + 1);
		for (int i = 0; i < 3 * PATIENCE_MS; i++, usleep(1000))
			timed_worker_collect(rig.timed);
		assert_int_equal(rig.done, before + 1);
		answer(&rig, TIMED_WORKER_MOST_ASIDE + 1);
		collect_until(&rig, before + TIMED_WORKER_MOST_ASIDE + 3);
	}
	assert_true(timed_worker_free(rig.timed));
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
