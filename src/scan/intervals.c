#include "scan/intervals.h"

#include "base/units.h"

enum {
	MOST_INTERVALS = 1 << 22
};

struct splitter {
	const struct intervals *intervals;
	const struct selection *selection;
	struct coverage *coverage;
	struct steps steps;   /* of no length until it has begun */
	int64_t since;        /* of the interval at hand */
	struct coverage part; /* what was recorded of it so far */
};

static void begin(struct splitter *splitter)
{
	if (splitter->steps.length_ns)
		return;
	splitter->since = splitter->coverage->since;
	splitter->steps = steps_from(splitter->intervals->length_ns, splitter->since);
}

static int64_t end_of_interval(const struct splitter *splitter)
{
	return MIN(step_at_time(splitter->steps, splitter->since).until,
		   splitter->selection->until);
}

static void note_recorded(struct splitter *splitter, const struct chunk *chunk)
{
	struct coverage *part = &splitter->part;
	int64_t since = MAX(chunk->since, MAX(splitter->since, part->recorded_until));
	int64_t until = MIN(chunk->until, end_of_interval(splitter));

	if (since >= until)
		return;
	if (part->recorded_ns == 0)
		part->recorded_since = since;
	part->recorded_until = until;
	part->recorded_ns += until - since;
}

static bool move_losses(struct splitter *splitter, int64_t before)
{
	struct coverage *whole = splitter->coverage;
	size_t kept = 0;

	array_for_each(loss, &whole->losses) {
		if (loss->since >= before)
			whole->losses.items[kept++] = *loss;
		else if (!array_append(&splitter->part.losses, *loss))
			return false;
	}
	whole->losses.count = kept;
	return true;
}

static int finish(struct splitter *splitter, int64_t until, bool is_last, struct hc_error *error)
{
	const struct intervals *intervals = splitter->intervals;

	splitter->part.since = splitter->since;
	splitter->part.until = until;

	int result = move_losses(splitter, is_last ? AFTER_ALL_TIME : until)
			     ? intervals->finish(&splitter->part, intervals->context, error)
			     : error_memory(error);

	coverage_free(&splitter->part);
	splitter->part = (struct coverage){ 0 };
	splitter->since = until;
	return result;
}

static int skip_to(struct splitter *splitter, int64_t time, struct hc_error *error)
{
	if (time < end_of_interval(splitter))
		return 0;
	if (splitter->part.recorded_ns &&
	    finish(splitter, end_of_interval(splitter), false, error) < 0)
		return -1;
	splitter->since = MAX(splitter->since, step_at_time(splitter->steps, time).since);
	return 0;
}

static int split(const struct selected *selected, void *context, struct hc_error *error)
{
	struct splitter *splitter = context;
	const struct chunk *chunk = selected->chunk;
	int64_t until = splitter->selection->until;
	struct selected slice = *selected;

	begin(splitter);
	if (chunk->since < until && skip_to(splitter, chunk->since, error) < 0)
		return -1;
	for (;; slice.first_sample = slice.end_sample) {
		int64_t end = end_of_interval(splitter);
		bool completes = chunk->until >= end && end < until;

		slice.end_sample = completes ? slice.first_sample : selected->end_sample;
		while (slice.end_sample < selected->end_sample &&
		       chunk->samples.items[slice.end_sample].time < end)
			slice.end_sample++;
		note_recorded(splitter, chunk);
		if (splitter->intervals->visit(&slice, splitter->intervals->context, error) < 0)
			return -1;
		if (!completes)
			return 0;
		if (finish(splitter, end, false, error) < 0)
			return -1;
	}
}

static int scan_once(struct source *source, const struct selection *selection,
		     const struct intervals *intervals, struct coverage *coverage,
		     struct hc_error *error)
{
	struct splitter splitter = { intervals, selection, .coverage = coverage };
	int result = scan(source, selection, 0, coverage, split, &splitter, error);

	begin(&splitter);
	if (result == 0 && (splitter.part.recorded_ns || coverage->losses.count))
		return finish(&splitter,
			      MAX(MIN(end_of_interval(&splitter), coverage->until), splitter.since),
			      true, error);
	coverage_free(&splitter.part);
	return result;
}

/* The intervals of a range, before any is read for its samples. */
struct plan {
	ARRAY(struct coverage) parts;
	bool has_waits;
};

static void plan_free(struct plan *plan)
{
	array_for_each(part, &plan->parts)
		coverage_free(part);
	array_free(&plan->parts);
}

static int look_for_waits(const struct selected *selected, void *context,
			  UNUSED struct hc_error *error)
{
	((struct plan *)context)->has_waits |= selected->chunk->wait_periods.count > 1;
	return 0;
}

static int keep_part(struct coverage *part, void *context, struct hc_error *error)
{
	if (!array_append(&((struct plan *)context)->parts, *part))
		return error_memory(error);
	*part = (struct coverage){ 0 };
	return 0;
}

/* A wait is known only once it has ended, so off-cpu samples come in no order of time. */
static int scan_each(struct source *source, struct selection selection,
		     const struct intervals *intervals, const struct plan *plan,
		     struct hc_error *error)
{
	array_for_each(part, &plan->parts) {
		CLEANUP(coverage_free) struct coverage told_already = { 0 };

		selection.since = part->since;
		selection.until = part->until;
		if (scan(source, &selection, SOURCE_OFF_CPU, &told_already, intervals->visit,
			 intervals->context, error) < 0 ||
		    intervals->finish(part, intervals->context, error) < 0)
			return -1;
	}
	return 0;
}

int intervals_check_count(int64_t stretch_ns, int64_t length_ns, struct hc_error *error)
{
	if (stretch_ns / length_ns <= MOST_INTERVALS)
		return 0;
	return error_set(error, E2BIG,
			 "the range holds more than %d steps of %s; ask for a shorter one",
			 MOST_INTERVALS, duration_format(length_ns).text);
}

int intervals_check_range(const struct source *source, const struct selection *selection,
			  int64_t length_ns, struct hc_error *error)
{
	CLEANUP(coverage_free) struct coverage range = { 0 };

	if (!coverage_begin(&range, source, selection->since, selection->until))
		return error_memory(error);
	return source->streams ? 0 : intervals_check_count(range.recorded_ns, length_ns, error);
}

int scan_intervals(struct source *source, const struct selection *selection,
		   const struct intervals *intervals, struct coverage *coverage,
		   struct hc_error *error)
{
	CLEANUP(plan_free) struct plan plan = { 0 };
	CLEANUP(coverage_free) struct coverage whole = { 0 };
	struct intervals planning = { intervals->length_ns, look_for_waits, keep_part, &plan };

	if (intervals_check_range(source, selection, intervals->length_ns, error) < 0)
		return -1;
	if (source_is_store(source) && selection_wants_event(selection, OFF_CPU_EVENT) &&
	    scan_once(source, selection, &planning, &whole, error) < 0)
		return -1;
	return plan.has_waits ? scan_each(source, *selection, intervals, &plan, error)
			      : scan_once(source, selection, intervals, coverage, error);
}
