#include "unit/unit.h"

#include <pthread.h>

#include "base/worker.h"

enum {
	CAPACITY = 8,
	JOBS = 2000,
};

struct readings_writer {
	pthread_t owner;
	int ran;
	int finished;
	int abandoned;
};

struct numbered_job {
	struct job job;
	struct readings_writer *writer;
	int number;
	int turn;
	pthread_t thread;
};

static void run(struct job *job)
{
	struct numbered_job *self = (struct numbered_job *)job;

	self->turn = self->writer->ran++;
	self->thread = pthread_self();
}

static void finish(struct job *job)
{
	AUTO_FREE struct numbered_job *self = (struct numbered_job *)job;

	assert_true(pthread_equal(pthread_self(), self->writer->owner));
	assert_int_equal(self->number, self->writer->finished++);
	self->writer->abandoned += !job->ran;
	if (job->ran) {
		assert_int_equal(self->turn, self->number);
		assert_false(pthread_equal(self->thread, self->writer->owner));
	}
}

static bool submit(struct worker *worker, struct readings_writer *writer, int number)
{
	struct numbered_job *job = malloc(sizeof(*job));

	*job = (struct numbered_job){
		.job = { .run = run, .finish = finish }, writer, number, 0, 0
	};
	if (worker_submit(worker, &job->job))
		return true;
	free(job);
	return false;
}

static void jobs_run_elsewhere_and_finish_here_in_order(void **state UNUSED)
{
	struct readings_writer writer = { .owner = pthread_self() };
	struct worker *worker = worker_new("test", CAPACITY, NULL);

	for (int number = 0; number < JOBS; number++) {
		if (number % 3 == 0)
			worker_collect(worker);
		if (number - writer.finished == CAPACITY) {
			assert_false(submit(worker, &writer, number));
			worker_flush(worker);
		}
		assert_true(submit(worker, &writer, number));
	}
	worker_flush(worker);
	assert_int_equal(writer.finished, JOBS);
	assert_int_equal(writer.abandoned, 0);
	worker_free(worker);
}

static void a_full_worker_refuses_and_freeing_it_finishes_every_job(void **state UNUSED)
{
	struct readings_writer writer = { .owner = pthread_self() };
	struct worker *worker = worker_new("test", CAPACITY, NULL);

	for (int number = 0; number <= CAPACITY; number++)
		assert_int_equal(submit(worker, &writer, number), number < CAPACITY);
	worker_free(worker);
	assert_int_equal(writer.finished, CAPACITY);
	assert_int_equal(writer.ran + writer.abandoned, CAPACITY);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(jobs_run_elsewhere_and_finish_here_in_order),
		cmocka_unit_test(a_full_worker_refuses_and_freeing_it_finishes_every_job),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
