#include "scan/intervals.h"

#include "base/units.h"

enum {
	MOST_INTERVALS = 1 << 22
};

static void begin(struct intervals *intervals)
{
	if (intervals->steps.length_ns)
		return;
	intervals->since = intervals->coverage->since;
	intervals->steps = steps_from(intervals->length_ns, intervals->since);
}

static int64_t end_of_interval(const struct intervals *intervals)
{
	return MIN(step_at_time(intervals->steps, intervals->since).until,
		   intervals->selection->until);
}

static bool move_losses(struct intervals *intervals, int64_t before)
{
	struct coverage *whole = intervals->coverage;
	size_t kept = 0;

	array_for_each(loss, &whole->losses) {
		if (loss->since >= before)
			whole->losses.items[kept++] = *loss;
		else if (!array_append(&intervals->part.losses, *loss))
			return false;
	}
	whole->losses.count = kept;
	return true;
}

static int finish(struct intervals *intervals, int64_t until, bool is_last, struct hc_error *error)
{
	intervals->part.since = intervals->since;
	intervals->part.until = intervals->since = until;
	if (!move_losses(intervals, is_last ? AFTER_ALL_TIME : until))
		return error_memory(error);
	if (intervals->has_off_cpu) {
		if (!array_append(&intervals->held_parts, intervals->part))
			return error_memory(error);
	} else {
		if (intervals->finish(&intervals->part, intervals->context, error) < 0)
			return -1;
		coverage_free(&intervals->part);
	}
	intervals->part = (struct coverage){ 0 };
	return 0;
}

static int skip_to(struct intervals *intervals, int64_t time, struct hc_error *error)
{
	if (time < end_of_interval(intervals))
		return 0;
	if (intervals->part.recorded_ns &&
	    finish(intervals, end_of_interval(intervals), false, error) < 0)
		return -1;
	intervals->since = MAX(intervals->since, step_at_time(intervals->steps, time).since);
	return 0;
}

int intervals_add(struct intervals *intervals, const struct selected *selected,
		  struct hc_error *error)
{
	const struct chunk *chunk = selected->chunk;
	int64_t until = intervals->selection->until;
	struct selected slice = *selected;

	begin(intervals);
	if (intervals->has_off_cpu && selected->first_sample < selected->end_sample &&
	    spool_add(&intervals->held_chunks, selected, error) < 0)
		return -1;
	if (chunk->flags & CHUNK_OFF_CPU)
		return 0;
	if (chunk->since < until && skip_to(intervals, chunk->since, error) < 0)
		return -1;
	for (;; slice.first_sample = slice.end_sample) {
		int64_t end = end_of_interval(intervals);
		bool completes = chunk->until >= end && end < until;

		slice.end_sample = completes ? slice.first_sample : selected->end_sample;
		while (slice.end_sample < selected->end_sample &&
		       chunk->samples.items[slice.end_sample].time < end)
			slice.end_sample++;
		intervals->part.since = intervals->since;
		intervals->part.until = end;
		coverage_add_recorded(&intervals->part, chunk->since, chunk->until);
		if (!intervals->has_off_cpu &&
		    intervals->visit(&slice, intervals->context, error) < 0)
			return -1;
		if (!completes)
			return 0;
		if (finish(intervals, end, false, error) < 0)
			return -1;
	}
}

/* Visits the samples that lie in `part`. */
static int visit_held(const struct selected *selected, void *context, struct hc_error *error)
{
	const struct intervals *intervals = context;
	struct selected slice = *selected;

	selected_set_range(&slice, intervals->part.since, intervals->part.until);
	return intervals->visit(&slice, intervals->context, error);
}

static int finish_held(struct intervals *intervals, struct coverage *part, struct hc_error *error)
{
	intervals->part.since = part->since;
	intervals->part.until = part->until;
	array_for_each(held, &intervals->held_chunks.chunks)
		if (extent_touches(&held->extent, part->since, part->until) &&
		    spool_visit(&intervals->held_chunks, held, visit_held, intervals, error) < 0)
			return -1;
	return intervals->finish(part, intervals->context, error);
}

int intervals_finish(struct intervals *intervals, struct hc_error *error)
{
	const struct coverage *whole = intervals->coverage;

	begin(intervals);
	if ((intervals->part.recorded_ns || whole->losses.count) &&
	    finish(intervals, MAX(MIN(end_of_interval(intervals), whole->until), intervals->since),
		   true, error) < 0)
		return -1;
	array_for_each(part, &intervals->held_parts)
		if (finish_held(intervals, part, error) < 0)
			return -1;
	return 0;
}

void intervals_free(struct intervals *intervals)
{
	coverage_free(&intervals->part);
	array_for_each(part, &intervals->held_parts)
		coverage_free(part);
	array_free(&intervals->held_parts);
	spool_free(&intervals->held_chunks);
}

int intervals_check_count(int64_t stretch_ns, int64_t length_ns, struct hc_error *error)
{
	if (stretch_ns / length_ns <= MOST_INTERVALS)
		return 0;
	return error_set(error, E2BIG,
			 "the range holds more than %d steps of %s; ask for a shorter one",
			 MOST_INTERVALS, duration_format(length_ns).text);
}
