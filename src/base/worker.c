#include "base/worker.h"

#include <pthread.h>
#include <signal.h>

#include "base/clock.h"

struct job_queue {
	struct job *first;
	struct job *last;
};

struct worker {
	pthread_t thread;
	size_t capacity;
	size_t held; /* submitted and not finished; the owner's alone */

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct job_queue waiting;
	struct job_queue done;
	const struct job *running;
	uint64_t running_since;
	bool stopping;
};

static void enqueue(struct job_queue *queue, struct job *job)
{
	job->next = NULL;
	*(queue->first ? &queue->last->next : &queue->first) = job;
	queue->last = job;
}

static void run_job(struct job *job)
{
	int64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);

	job->run(job);
	job->cpu_ns = (uint64_t)(clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
	job->ran = true;
}

static void *run_jobs(void *argument)
{
	struct worker *worker = argument;

	pthread_mutex_lock(&worker->lock);
	while (!worker->stopping) {
		struct job *job = worker->waiting.first;

		if (!job) {
			pthread_cond_wait(&worker->changed, &worker->lock);
			continue;
		}
		worker->waiting.first = job->next;
		worker->running = job;
		worker->running_since = clock_monotonic();
		pthread_mutex_unlock(&worker->lock);
		run_job(job);
		pthread_mutex_lock(&worker->lock);
		worker->running = NULL;
		enqueue(&worker->done, job);
		pthread_cond_broadcast(&worker->changed);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

struct worker *worker_new(const char *name, size_t capacity, struct hc_error *error)
{
	AUTO_FREE struct worker *worker = allocate(sizeof(*worker), error);
	sigset_t all;
	sigset_t previous;

	if (!worker)
		return NULL;
	*worker = (struct worker){ .capacity = capacity,
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .changed = PTHREAD_COND_INITIALIZER };
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	int failure = pthread_create(&worker->thread, NULL, run_jobs, worker);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	if (failure) {
		errno = failure;
		error_system(error, "cannot start the thread %s", name);
		return NULL;
	}
	pthread_setname_np(worker->thread, name);
	return TAKE(worker);
}

static void finish_jobs(struct worker *worker, struct job *first)
{
	while (first) {
		struct job *job = first;

		first = job->next;
		worker->held--;
		if (job->finish)
			job->finish(job);
	}
}

void worker_free(struct worker *worker)
{
	if (!worker)
		return;
	pthread_mutex_lock(&worker->lock);
	worker->stopping = true;
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
	pthread_join(worker->thread, NULL);
	worker->capacity = 0;
	finish_jobs(worker, worker->done.first);
	finish_jobs(worker, worker->waiting.first);
	free(worker);
}

bool worker_free_unless_stuck(struct worker *worker)
{
	struct timespec deadline;

	if (!worker)
		return true;
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec++;
	pthread_mutex_lock(&worker->lock);
	worker->stopping = true;
	while (worker->running && pthread_cond_clockwait(&worker->changed, &worker->lock,
							 CLOCK_MONOTONIC, &deadline) == 0)
		continue;
	bool is_stuck = worker->running != NULL;
	pthread_mutex_unlock(&worker->lock);
	if (!is_stuck)
		worker_free(worker);
	return !is_stuck;
}

bool worker_submit(struct worker *worker, struct job *job)
{
	if (worker->held >= worker->capacity)
		return false;
	worker->held++;
	job->ran = false;
	pthread_mutex_lock(&worker->lock);
	enqueue(&worker->waiting, job);
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_broadcast(&worker->changed);
	return true;
}

static void collect(struct worker *worker, bool wait)
{
	pthread_mutex_lock(&worker->lock);
	while (wait && !worker->done.first)
		pthread_cond_wait(&worker->changed, &worker->lock);
	struct job *done = TAKE(worker->done.first);
	pthread_mutex_unlock(&worker->lock);
	finish_jobs(worker, done);
}

void worker_collect(struct worker *worker)
{
	if (worker->held)
		collect(worker, false);
}

void worker_flush(struct worker *worker)
{
	while (worker->held)
		collect(worker, true);
}

size_t worker_held(const struct worker *worker)
{
	return worker->held;
}

const struct job *worker_slow_job(struct worker *worker, uint64_t duration_ns)
{
	if (!worker->held)
		return NULL;
	pthread_mutex_lock(&worker->lock);
	const struct job *job =
		clock_monotonic() - worker->running_since >= duration_ns ? worker->running : NULL;
	pthread_mutex_unlock(&worker->lock);
	return job;
}

struct job *worker_recall(struct worker *worker)
{
	pthread_mutex_lock(&worker->lock);
	struct job *first = TAKE(worker->waiting.first);
	pthread_mutex_unlock(&worker->lock);
	for (const struct job *job = first; job; job = job->next)
		worker->held--;
	return first;
}
