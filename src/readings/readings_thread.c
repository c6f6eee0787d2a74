#include "readings/readings_thread.h"

#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/worker.h"
#include "chunk/merge.h"

/* Then the chunk goes without its readings, and they go with the next. */
#define PATIENCE_NS (100 * MILLISECOND)

enum {
	MOST_VISITS = 16
};

struct readings_thread {
	struct monitoring *monitoring; /* the worker's */
	struct monitoring_options options;
	struct worker *worker;
	int bell; /* ends one visit's watch at each ring */
	struct chunk *arrived;
	int64_t clock_offset;
	unsigned visits; /* that have been asked for and are not done */
	uint64_t asked;  /* for the chunk in hand; or 0 */
};

struct hint {
	uint32_t hierarchy;
	uint64_t id;
};

/* One call to the monitoring: readings, and perhaps new rules. */
struct visit {
	struct job job;
	struct readings_thread *readings;
	struct chunk *chunk;
	ARRAY(struct hint) hints;
	bool has_rules;
	monitor_rules rules;
};

/* Between visits the worker watches for cgroups, since one may live for milliseconds. */
struct cgroup_watch {
	struct job job;
	const struct readings_thread *readings;
};

static void keep_cgroup_watch(struct job *job)
{
	const struct readings_thread *readings = ((struct cgroup_watch *)job)->readings;
	eventfd_t rings;

	monitoring_wait(readings->monitoring, readings->bell, UINT64_MAX);
	eventfd_read(readings->bell, &rings);
}

static void free_cgroup_watch(struct job *job)
{
	free(job);
}

static bool meter_slot_cgroup_watch(struct readings_thread *readings)
{
	struct cgroup_watch *watch = malloc(sizeof(*watch));

	if (watch)
		*watch = (struct cgroup_watch){
			{ .run = keep_cgroup_watch, .finish = free_cgroup_watch }, readings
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

static void make_visit(struct job *job)
{
	struct visit *visit = (struct visit *)job;

	array_for_each(hint, &visit->hints)
		monitoring_hint(visit->readings->monitoring, hint->hierarchy, hint->id);
	if (visit->has_rules)
		apply_rules(visit->readings, &visit->rules, visit->chunk);
	else
		monitoring_read(visit->readings->monitoring, visit->chunk);
}

static void free_visit(struct visit *visit)
{
	chunk_free(visit->chunk);
	array_free(&visit->hints);
	array_free(&visit->rules);
	free(visit);
}

static void finish_visit(struct job *job)
{
	struct visit *visit = (struct visit *)job;
	struct readings_thread *readings = visit->readings;

	if (readings->arrived)
		chunk_merge(readings->arrived, visit->chunk);
	else
		readings->arrived = TAKE(visit->chunk);
	readings->visits--;
	free_visit(visit);
}

/* Either of `sampled` and `rules` may be NULL. A lost hint only delays a reading. */
static bool ask(struct readings_thread *readings, const struct chunk *sampled,
		const monitor_rules *rules)
{
	struct visit *visit = readings->visits < MOST_VISITS ? malloc(sizeof(*visit)) : NULL;

	if (!visit)
		return false;
	*visit = (struct visit){ { .run = make_visit, .finish = finish_visit },
				 readings,
				 chunk_new(),
				 .has_rules = rules != NULL };
	for (uint32_t row = 1; sampled && row < sampled->cgroups.count; row++)
		(void)array_append(&visit->hints,
				   (struct hint){ sampled->cgroups.items[row].hierarchy,
						  sampled->cgroups.items[row].id });
	if (sampled)
		readings->clock_offset = sampled->clock_offset;
	if (visit->chunk)
		visit->chunk->clock_offset = readings->clock_offset;
	if (!visit->chunk || (rules && !rules_copy(&visit->rules, rules)) ||
	    !worker_submit(readings->worker, &visit->job)) {
		free_visit(visit);
		return false;
	}
	readings->visits++;
	eventfd_write(readings->bell, 1);
	meter_slot_cgroup_watch(readings);
	return true;
}

static int start(struct readings_thread *readings, const monitor_rules *rules,
		 struct hc_error *error)
{
	readings->clock_offset = clock_offset(CLOCK_REALTIME);
	if ((readings->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE)) < 0)
		return error_system(error, "cannot make an eventfd");
	if (!(readings->monitoring = monitoring_open(&readings->options, error)))
		return -1;
	if (!(readings->arrived = chunk_new()))
		return error_memory(error);
	readings->arrived->clock_offset = readings->clock_offset;
	apply_rules(readings, rules, readings->arrived);
	if (!(readings->worker = worker_new("hindcast-gauge", 2 * MOST_VISITS + 2, error)))
		return -1;
	return meter_slot_cgroup_watch(readings) ? 0 : error_memory(error);
}

struct readings_thread *readings_thread_start(const struct monitoring_options *options,
					      const monitor_rules *rules, struct hc_error *error)
{
	struct readings_thread *readings = calloc(1, sizeof(*readings));

	if (!readings) {
		error_memory(error);
		return NULL;
	}
	readings->options = *options;
	if (start(readings, rules, error) < 0) {
		readings_thread_stop(readings);
		return NULL;
	}
	return readings;
}

static void end_vigils(struct readings_thread *readings)
{
	eventfd_write(readings->bell, 2 * MOST_VISITS + 2);
}

void readings_thread_stop(struct readings_thread *readings)
{
	if (!readings)
		return;
	end_vigils(readings);
	worker_free(readings->worker);
	monitoring_close(readings->monitoring);
	chunk_free(readings->arrived);
	close_descriptor(&readings->bell);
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
		if (!readings->visits)
			ask(readings, chunk, NULL);
	}
	return !readings->visits || now - readings->asked >= PATIENCE_NS;
}

void readings_thread_finish(struct readings_thread *readings, const struct chunk *chunk)
{
	ask(readings, chunk, NULL);
	end_vigils(readings);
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
