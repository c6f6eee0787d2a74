#include "base/timed_worker.h"

struct siding {
	struct worker *worker; /* NULL if the siding is free */
	uint64_t resource;
	bool was_reported;
};

struct lane {
	struct lane_options options;
	struct worker *worker;
	struct siding sidings[LANE_MOST_ASIDE];
};

struct lane *lane_new(const struct lane_options *options, struct hc_error *error)
{
	AUTO_FREE struct lane *lane = malloc(sizeof(*lane));

	if (!lane) {
		error_memory(error);
		return NULL;
	}
	*lane = (struct lane){ *options,
			       .worker = worker_new(options->name, options->capacity, error) };
	return lane->worker ? TAKE(lane) : NULL;
}

bool lane_free(struct lane *lane)
{
	if (!lane)
		return true;

	bool ended = worker_free_unless_stuck(lane->worker);

	for (size_t i = 0; i < LANE_MOST_ASIDE; i++)
		ended &= worker_free_unless_stuck(lane->sidings[i].worker);
	free(lane);
	return ended;
}

/* One slow job may be slow for reasons of its own. Two say that their resource is. */
static struct worker *find_queue(const struct lane *lane, uint64_t resource)
{
	unsigned found = 0;

	for (size_t i = 0; i < LANE_MOST_ASIDE; i++)
		if (lane->sidings[i].worker && lane->sidings[i].resource == resource &&
		    ++found == 2)
			return lane->sidings[i].worker;
	return NULL;
}

bool lane_submit(struct lane *lane, struct job *job)
{
	struct worker *queue = find_queue(lane, lane->options.resource_of(job));

	if (!queue)
		return worker_submit(lane->worker, job);
	return worker_held(queue) <= LANE_MOST_BEHIND && worker_submit(queue, job);
}

static void set_aside_if_slow(struct lane *lane, struct siding *siding)
{
	const struct lane_options *options = &lane->options;
	const struct job *slow = worker_slow_job(lane->worker, options->patience_ns);
	struct worker *fresh = slow ? worker_new(options->name, options->capacity, NULL) : NULL;

	if (!fresh)
		return;
	*siding = (struct siding){ lane->worker, options->resource_of(slow), false };
	lane->worker = fresh;
	for (struct job *next = worker_recall(siding->worker), *job; (job = next);) {
		next = job->next;
		if (!lane_submit(lane, job))
			job->finish(job);
	}
}

void lane_collect(struct lane *lane)
{
	struct siding *vacant = NULL;

	worker_collect(lane->worker);
	for (struct siding *siding = lane->sidings; siding < lane->sidings + LANE_MOST_ASIDE;
	     siding++) {
		if (siding->worker)
			worker_collect(siding->worker);
		if (siding->worker && !worker_held(siding->worker))
			worker_free(TAKE(siding->worker));
		if (!siding->worker)
			vacant = siding;
	}
	if (vacant)
		set_aside_if_slow(lane, vacant);
}

const struct job *lane_take_stuck(struct lane *lane, uint64_t duration_ns)
{
	for (size_t i = 0; i < LANE_MOST_ASIDE; i++) {
		struct siding *siding = &lane->sidings[i];
		const struct job *job = siding->worker && !siding->was_reported
						? worker_slow_job(siding->worker, duration_ns)
						: NULL;

		if (job) {
			siding->was_reported = true;
			return job;
		}
	}
	return NULL;
}
