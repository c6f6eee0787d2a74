#include "unit/unit.h"

#include <pthread.h>

#include "base/worker.h"

enum {
	CAPACITY = 8,
	JOBS = 2000,
};

struct ledger {
	pthread_t owner;
	int ran;
	int finished;
	int abandoned;
};

struct numbered_job {
	struct job job;
	struct ledger *ledger;
	int number;
	int turn;
	pthread_t thread;
};

static void run(struct job *job)
{
	struct numbered_job *self = (struct numbered_job *)job;

	self->turn = self->ledger->ran++;
	self->thread = pthread_self();
}

static void finish(struct job *job)
{
	AUTO_FREE struct numbered_job *self = (struct numbered_job *)job;

	assert_true(pthread_equal(pthread_self(), self->ledger->owner));
	assert_int_equal(self->number, self->ledger->finished++);
	self->ledger->abandoned += !job->ran;
	if (job->ran) {
		assert_int_equal(self->turn, self->number);
		assert_false(pthread_equal(self->thread, self->ledger->owner));
	}
}

static bool submit(struct worker *worker, struct ledger *ledger, int number)
{
	struct numbered_job *job = malloc(sizeof(*job));

	*job = (struct numbered_job){
		.job = { .run = run, .finish = finish }, ledger, number, 0, 0
	};
	if (worker_submit(worker, &job->job))
		return true;
	free(job);
	return false;
}

static void jobs_run_elsewhere_and_finish_here_in_order(void **state UNUSED)
{
	struct ledger ledger = { .owner = pthread_self() };
	struct worker *worker = worker_new("test", CAPACITY, NULL);

	for (int number = 0; number < JOBS; number++) {
		if (number % 3 == 0)
			worker_collect(worker);
		if (number - ledger.finished == CAPACITY) {
			assert_false(submit(worker, &ledger, number));
			worker_flush(worker);
		}
		assert_true(submit(worker, &ledger, number));
	}
	worker_flush(worker);
	assert_int_equal(ledger.finished, JOBS);
	assert_int_equal(ledger.abandoned, 0);
	worker_free(worker);
}

static void a_full_worker_refuses_and_freeing_it_finishes_every_job(void **state UNUSED)
{
	struct ledger ledger = { .owner = pthread_self() };
	struct worker *worker = worker_new("test", CAPACITY, NULL);

	for (int number = 0; number <= CAPACITY; number++)
		assert_int_equal(submit(worker, &ledger, number), number < CAPACITY);
	worker_free(worker);
	assert_int_equal(ledger.finished, CAPACITY);
	assert_int_equal(ledger.ran + ledger.abandoned, CAPACITY);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(jobs_run_elsewhere_and_finish_here_in_order),
		cmocka_unit_test(a_full_worker_refuses_and_freeing_it_finishes_every_job),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
