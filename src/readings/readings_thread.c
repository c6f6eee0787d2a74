#include "readings/readings_thread.h"

#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/worker.h"
#include "chunk/merge.h"

/* Then the chunk goes without its readings, and they go with the next. */
#define TIMEOUT_NS (100 * MILLISECOND)

enum {
	MOST_REQUESTS = 16
};

struct readings_thread {
	struct monitoring *monitoring; /* the worker's */
	struct monitoring_options options;
	struct worker *worker;
	int interrupt; /* an eventfd; each count ends one cgroup_watch */
	struct chunk *arrived;
	int64_t clock_offset;
	unsigned requests; /* that have been asked for and are not done */
	uint64_t asked;    /* for the chunk in hand; or 0 */
};

struct hint {
	uint32_t hierarchy;
	uint64_t id;
};

/* One call to the monitoring: readings, and perhaps new rules. */
struct request {
	struct job job;
	struct readings_thread *readings;
	struct chunk *chunk;
	ARRAY(struct hint) hints;
	bool has_rules;
	monitor_rules rules;
};

/* Between requests the worker watches for cgroups, since one may live for milliseconds. */
struct cgroup_watch {
	struct job job;
	const struct readings_thread *readings;
};

static void run_cgroup_watch(struct job *job)
{
	const struct readings_thread *readings = ((struct cgroup_watch *)job)->readings;
	eventfd_t count;

	monitoring_wait(readings->monitoring, readings->interrupt, UINT64_MAX);
	eventfd_read(readings->interrupt, &count);
}

static void free_cgroup_watch(struct job *job)
{
	free(job);
}

static bool submit_cgroup_watch(struct readings_thread *readings)
{
	struct cgroup_watch *watch = malloc(sizeof(*watch));

	if (watch)
		*watch = (struct cgroup_watch){
			{ .run = run_cgroup_watch, .finish = free_cgroup_watch }, readings
		};
	if (watch && worker_submit(readings->worker, &watch->job))
		return true;
	free(watch);
	return false;
}

static void apply_rules(const struct readings_thread *readings, const monitor_rules *rules,
			struct chunk *chunk)
{
	struct hc_error error;

	if (monitoring_set_rules(readings->monitoring, rules, chunk, &error) < 0 &&
	    readings->options.notify)
		readings->options.notify(error.message, readings->options.context);
}

static void run_request(struct job *job)
{
	struct request *request = (struct request *)job;

	array_for_each(hint, &request->hints)
		monitoring_hint(request->readings->monitoring, hint->hierarchy, hint->id);
	if (request->has_rules)
		apply_rules(request->readings, &request->rules, request->chunk);
	else
		monitoring_read(request->readings->monitoring, request->chunk);
}

static void free_request(struct request *request)
{
	chunk_free(request->chunk);
	array_free(&request->hints);
	array_free(&request->rules);
	free(request);
}

static void finish_request(struct job *job)
{
	struct request *request = (struct request *)job;
	struct readings_thread *readings = request->readings;

	if (readings->arrived)
		chunk_merge(readings->arrived, request->chunk);
	else
		readings->arrived = TAKE(request->chunk);
	readings->requests--;
	free_request(request);
}

/* Either of `sampled` and `rules` may be NULL. A lost hint only delays a reading. */
static bool ask(struct readings_thread *readings, const struct chunk *sampled,
		const monitor_rules *rules)
{
	struct request *request =
		readings->requests < MOST_REQUESTS ? malloc(sizeof(*request)) : NULL;

	if (!request)
		return false;
	*request = (struct request){ { .run = run_request, .finish = finish_request },
				     readings,
				     chunk_new(),
				     .has_rules = rules != NULL };
	for (uint32_t row = 1; sampled && row < sampled->cgroups.count; row++)
		(void)array_append(&request->hints,
				   (struct hint){ sampled->cgroups.items[row].hierarchy,
						  sampled->cgroups.items[row].id });
	if (sampled)
		readings->clock_offset = sampled->clock_offset;
	if (request->chunk)
		request->chunk->clock_offset = readings->clock_offset;
	if (!request->chunk || (rules && !rules_copy(&request->rules, rules)) ||
	    !worker_submit(readings->worker, &request->job)) {
		free_request(request);
		return false;
	}
	readings->requests++;
	eventfd_write(readings->interrupt, 1);
	submit_cgroup_watch(readings);
	return true;
}

static int start(struct readings_thread *readings, const monitor_rules *rules,
		 struct hc_error *error)
{
	readings->clock_offset = clock_offset(CLOCK_REALTIME);
	if ((readings->interrupt = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE)) < 0)
		return error_system(error, "cannot make an eventfd");
	if (!(readings->monitoring = monitoring_open(&readings->options, error)))
		return -1;
	if (!(readings->arrived = chunk_new()))
		return error_memory(error);
	readings->arrived->clock_offset = readings->clock_offset;
	apply_rules(readings, rules, readings->arrived);
	if (!(readings->worker = worker_new("hindcast-cgroup", 2 * MOST_REQUESTS + 2, error)))
		return -1;
	return submit_cgroup_watch(readings) ? 0 : error_memory(error);
}

struct readings_thread *readings_thread_start(const struct monitoring_options *options,
					      const monitor_rules *rules, struct hc_error *error)
{
	struct readings_thread *readings = allocate(sizeof(*readings), error);

	if (!readings)
		return NULL;
	readings->options = *options;
	if (start(readings, rules, error) < 0) {
		readings_thread_stop(readings);
		return NULL;
	}
	return readings;
}

static void end_cgroup_watches(struct readings_thread *readings)
{
	eventfd_write(readings->interrupt, 2 * MOST_REQUESTS + 2);
}

void readings_thread_stop(struct readings_thread *readings)
{
	if (!readings)
		return;
	end_cgroup_watches(readings);
	worker_free(readings->worker);
	monitoring_close(readings->monitoring);
	chunk_free(readings->arrived);
	close_descriptor(&readings->interrupt);
	free(readings);
}

int readings_thread_set_rules(struct readings_thread *readings, const monitor_rules *rules,
			      struct hc_error *error)
{
	worker_collect(readings->worker);
	return ask(readings, NULL, rules)
		       ? 0
		       : error_set(error, EBUSY,
				   "the monitors are too busy to change; reload again");
}

bool readings_thread_is_ready(struct readings_thread *readings, const struct chunk *chunk)
{
	uint64_t now = clock_monotonic();

	worker_collect(readings->worker);
	if (!readings->asked) {
		readings->asked = now;
		/* A reading covers all the time since the last, so they need not queue up. */
		if (!readings->requests)
			ask(readings, chunk, NULL);
	}
	return !readings->requests || now - readings->asked >= TIMEOUT_NS;
}

void readings_thread_finish(struct readings_thread *readings, const struct chunk *chunk)
{
	ask(readings, chunk, NULL);
	end_cgroup_watches(readings);
	worker_flush(readings->worker);
}

void readings_thread_write(struct readings_thread *readings, struct chunk *chunk)
{
	int64_t until = chunk->until;

	readings->asked = 0;
	if (!readings->arrived)
		return;
	chunk_merge(chunk, readings->arrived);
	chunk->until = until;
	chunk_free(TAKE(readings->arrived));
}
