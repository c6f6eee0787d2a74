#include "readings/readings_thread.h"

#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/worker.h"

/* Then the chunk goes without its readings, and they go with the next. */
#define PATIENCE_NS (100 * MILLISECOND)

enum {
	MOST_VISITS = 16
};

struct gauger {
	struct station *station; /* the worker's */
	struct station_options options;
	struct worker *worker;
	int bell; /* ends one visit's vigil at each ring */
	struct chunk *arrived;
	int64_t clock_offset;
	unsigned visits; /* that have been asked for and are not done */
	uint64_t asked;  /* for the chunk in hand; or 0 */
};

struct hint {
	uint32_t hierarchy;
	uint64_t id;
};

/* One errand to the station: readings, and perhaps new rules. */
struct visit {
	struct job job;
	struct gauger *gauger;
	struct chunk *chunk;
	ARRAY(struct hint) hints;
	bool has_rules;
	monitor_rules rules;
};

/* Between visits the worker watches for cgroups, since one may live for milliseconds. */
struct vigil {
	struct job job;
	const struct gauger *gauger;
};

static void keep_vigil(struct job *job)
{
	const struct gauger *gauger = ((struct vigil *)job)->gauger;
	eventfd_t rings;

	station_wait(gauger->station, gauger->bell, UINT64_MAX);
	eventfd_read(gauger->bell, &rings);
}

static void free_vigil(struct job *job)
{
	free(job);
}

static bool post_vigil(struct gauger *gauger)
{
	struct vigil *vigil = malloc(sizeof(*vigil));

	if (vigil)
		*vigil = (struct vigil){ { .run = keep_vigil, .finish = free_vigil }, gauger };
	if (vigil && worker_submit(gauger->worker, &vigil->job))
		return true;
	free(vigil);
	return false;
}

static void apply_rules(const struct gauger *gauger, const monitor_rules *rules,
			struct chunk *chunk)
{
	struct hc_error error;

	if (station_set_rules(gauger->station, rules, chunk, &error) < 0 && gauger->options.notify)
		gauger->options.notify(error.message, gauger->options.context);
}

static void make_visit(struct job *job)
{
	struct visit *visit = (struct visit *)job;

	array_for_each(hint, &visit->hints)
		station_hint(visit->gauger->station, hint->hierarchy, hint->id);
	if (visit->has_rules)
		apply_rules(visit->gauger, &visit->rules, visit->chunk);
	else
		station_read(visit->gauger->station, visit->chunk);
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
	struct gauger *gauger = visit->gauger;

	if (gauger->arrived)
		chunk_merge(gauger->arrived, visit->chunk);
	else
		gauger->arrived = TAKE(visit->chunk);
	gauger->visits--;
	free_visit(visit);
}

/* Either of `sampled` and `rules` may be NULL. A lost hint only delays a reading. */
static bool ask(struct gauger *gauger, const struct chunk *sampled, const monitor_rules *rules)
{
	struct visit *visit = gauger->visits < MOST_VISITS ? malloc(sizeof(*visit)) : NULL;

	if (!visit)
		return false;
	*visit = (struct visit){ { .run = make_visit, .finish = finish_visit },
				 gauger,
				 chunk_new(),
				 .has_rules = rules != NULL };
	for (uint32_t row = 1; sampled && row < sampled->cgroups.count; row++)
		(void)array_append(&visit->hints,
				   (struct hint){ sampled->cgroups.items[row].hierarchy,
						  sampled->cgroups.items[row].id });
	if (sampled)
		gauger->clock_offset = sampled->clock_offset;
	if (visit->chunk)
		visit->chunk->clock_offset = gauger->clock_offset;
	if (!visit->chunk || (rules && !rules_copy(&visit->rules, rules)) ||
	    !worker_submit(gauger->worker, &visit->job)) {
		free_visit(visit);
		return false;
	}
	gauger->visits++;
	eventfd_write(gauger->bell, 1);
	post_vigil(gauger);
	return true;
}

static int start(struct gauger *gauger, const monitor_rules *rules, struct hc_error *error)
{
	gauger->clock_offset = clock_offset(CLOCK_REALTIME);
	if ((gauger->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE)) < 0)
		return error_system(error, "cannot make an eventfd");
	if (!(gauger->station = station_open(&gauger->options, error)))
		return -1;
	if (!(gauger->arrived = chunk_new()))
		return error_memory(error);
	gauger->arrived->clock_offset = gauger->clock_offset;
	apply_rules(gauger, rules, gauger->arrived);
	if (!(gauger->worker = worker_new("hindcast-gauge", 2 * MOST_VISITS + 2, error)))
		return -1;
	return post_vigil(gauger) ? 0 : error_memory(error);
}

struct gauger *gauger_start(const struct station_options *options, const monitor_rules *rules,
			    struct hc_error *error)
{
	struct gauger *gauger = calloc(1, sizeof(*gauger));

	if (!gauger) {
		error_memory(error);
		return NULL;
	}
	gauger->options = *options;
	if (start(gauger, rules, error) < 0) {
		gauger_stop(gauger);
		return NULL;
	}
	return gauger;
}

static void end_vigils(struct gauger *gauger)
{
	eventfd_write(gauger->bell, 2 * MOST_VISITS + 2);
}

void gauger_stop(struct gauger *gauger)
{
	if (!gauger)
		return;
	end_vigils(gauger);
	worker_free(gauger->worker);
	station_close(gauger->station);
	chunk_free(gauger->arrived);
	close_descriptor(&gauger->bell);
	free(gauger);
}

int gauger_set_rules(struct gauger *gauger, const monitor_rules *rules, struct hc_error *error)
{
	worker_collect(gauger->worker);
	return ask(gauger, NULL, rules)
		       ? 0
		       : error_set(error, EBUSY,
				   "the monitors are too busy to change; reload again");
}

bool gauger_is_ready(struct gauger *gauger, const struct chunk *chunk)
{
	uint64_t now = clock_monotonic();

	worker_collect(gauger->worker);
	if (!gauger->asked) {
		gauger->asked = now;
		/* A reading covers all the time since the last, so they need not queue up. */
		if (!gauger->visits)
			ask(gauger, chunk, NULL);
	}
	return !gauger->visits || now - gauger->asked >= PATIENCE_NS;
}

void gauger_finish(struct gauger *gauger, const struct chunk *chunk)
{
	ask(gauger, chunk, NULL);
	end_vigils(gauger);
	worker_flush(gauger->worker);
}

void gauger_write(struct gauger *gauger, struct chunk *chunk)
{
	int64_t until = chunk->until;

	gauger->asked = 0;
	if (!gauger->arrived)
		return;
	chunk_merge(chunk, gauger->arrived);
	chunk->until = until;
	chunk_free(TAKE(gauger->arrived));
}
