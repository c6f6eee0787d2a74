#include "base/timed_worker.h"

struct hung_thread {
	struct worker *worker; /* NULL in a free slot */
	uint64_t resource;
	bool was_reported;
};

struct timed_worker {
	struct timed_worker_options options;
	struct worker *worker;
	struct hung_thread aside[TIMED_WORKER_MOST_ASIDE];
};

struct timed_worker *timed_worker_new(const struct timed_worker_options *options,
				      struct hc_error *error)
{
	AUTO_FREE struct timed_worker *timed = allocate(sizeof(*timed), error);

	if (!timed)
		return NULL;
	*timed = (struct timed_worker){ *options, .worker = worker_new(options->name,
								       options->capacity, error) };
	return timed->worker ? TAKE(timed) : NULL;
}

bool timed_worker_free(struct timed_worker *timed)
{
	if (!timed)
		return true;

	bool ended = worker_free_unless_stuck(timed->worker);

	for (size_t i = 0; i < TIMED_WORKER_MOST_ASIDE; i++)
		ended &= worker_free_unless_stuck(timed->aside[i].worker);
	free(timed);
	return ended;
}

/* One slow job may be slow for reasons of its own. Two say that their resource is. */
static struct worker *find_queue(const struct timed_worker *timed, uint64_t resource)
{
	unsigned found = 0;

	for (size_t i = 0; i < TIMED_WORKER_MOST_ASIDE; i++)
		if (timed->aside[i].worker && timed->aside[i].resource == resource && ++found == 2)
			return timed->aside[i].worker;
	return NULL;
}

bool timed_worker_submit(struct timed_worker *timed, struct job *job)
{
	struct worker *queue = find_queue(timed, timed->options.resource_of(job));

	if (!queue)
		return worker_submit(timed->worker, job);
	return worker_held(queue) <= TIMED_WORKER_MOST_BEHIND && worker_submit(queue, job);
}

static void set_aside_if_slow(struct timed_worker *timed, struct hung_thread *hung)
{
	const struct timed_worker_options *options = &timed->options;
	const struct job *slow = worker_slow_job(timed->worker, options->patience_ns);
	struct worker *fresh = slow ? worker_new(options->name, options->capacity, NULL) : NULL;

	if (!fresh)
		return;
	*hung = (struct hung_thread){ timed->worker, options->resource_of(slow), false };
	timed->worker = fresh;
	for (struct job *next = worker_recall(hung->worker), *job; (job = next);) {
		next = job->next;
		if (!timed_worker_submit(timed, job))
			job->finish(job);
	}
}

void timed_worker_collect(struct timed_worker *timed)
{
	struct hung_thread *vacant = NULL;

	worker_collect(timed->worker);
	for (struct hung_thread *hung = timed->aside; hung < timed->aside + TIMED_WORKER_MOST_ASIDE;
	     hung++) {
		if (hung->worker)
			worker_collect(hung->worker);
		if (hung->worker && !worker_held(hung->worker))
			worker_free(TAKE(hung->worker));
		if (!hung->worker)
			vacant = hung;
	}
	if (vacant)
		set_aside_if_slow(timed, vacant);
}

const struct job *timed_worker_take_stuck(struct timed_worker *timed, uint64_t duration_ns)
{
	for (size_t i = 0; i < TIMED_WORKER_MOST_ASIDE; i++) {
		struct hung_thread *hung = &timed->aside[i];
		const struct job *job = hung->worker && !hung->was_reported
						? worker_slow_job(hung->worker, duration_ns)
						: NULL;

		if (job) {
			hung->was_reported = true;
			return job;
		}
	}
	return NULL;
}
