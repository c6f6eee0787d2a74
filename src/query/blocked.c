#include "query/blocked.h"

/* How far past the end of the range to look for the waker of a wait that outlasts it. */
#define FORESIGHT_NS (30 * SECOND)

enum {
	MOST_NAMES = 1 << 22
};

static int64_t after(int64_t time, uint64_t us)
{
	return (int64_t)((uint64_t)time + us * MICROSECOND);
}

static int tell_span(struct blocked_walk *walk, const struct chunk_wait_span *span,
		     struct hc_error *error)
{
	const struct wait_watch *watch = &walk->watch;
	int64_t end = span->length_us ? after(span->start, span->length_us) : watch->stretch_until;
	struct blocked blocked = {
		.thread = span->thread,
		.stack = span->stack,
		.waker = span->waker,
		.flags = span->flags | span->end_flags,
		.since = MAX(span->start, MAX(watch->since, watch->stretch_since)),
		.until = MIN(end, watch->until),
		.count = 1,
		.longest_start = span->start,
		.is_span = true,
		.ongoing = !span->length_us,
	};

	if (blocked.until <= blocked.since)
		return 0;
	blocked.ns = blocked.until - blocked.since;
	blocked.longest_ns = (int64_t)((uint64_t)end - (uint64_t)span->start);
	blocked.brief = !span->stack && blocked.longest_ns < walk->threshold_ns;
	return walk->visit(&blocked, walk->context, error);
}

static int tell_open_spans(struct blocked_walk *walk, struct hc_error *error)
{
	int result = 0;

	map_for_each(entry, &walk->open_spans) {
		result = result < 0 ? result : tell_span(walk, entry->value, error);
		free(entry->value);
	}
	map_free(&walk->open_spans);
	return result;
}

static int add_span(struct blocked_walk *walk, const struct chunk_wait_span *row, uint32_t tid,
		    struct hc_error *error)
{
	struct importer *importer = &walk->importer;
	AUTO_FREE struct chunk_wait_span *span = map_remove(&walk->open_spans, tid);

	/* The row that ended the earlier one was damaged, or is not selected. */
	if (span && span->start != row->start) {
		span->length_us = row->start > span->start
					  ? ((uint64_t)row->start - (uint64_t)span->start) / 1000
					  : 0;
		if (span->length_us && tell_span(walk, span, error) < 0)
			return -1;
		free(TAKE(span));
	}
	/* Most of what is read, from the census on, was over before the range. */
	if (row->start >= walk->watch.until ||
	    (row->length_us && after(row->start, row->length_us) <= walk->watch.since))
		return 0;
	if (!span && !(span = calloc(1, sizeof(*span))))
		return error_memory(error);
	span->start = row->start;
	span->thread = span->thread ?: importer_add_thread(importer, row->thread);
	span->stack = importer_add_stack(importer, row->stack) ?: span->stack;
	span->flags |= row->flags;
	span->waker = importer_add_thread(importer, row->waker);
	span->end_flags = row->end_flags;
	span->length_us = row->length_us;
	if (span->length_us)
		return tell_span(walk, span, error);
	if (!map_put(&walk->open_spans, tid, span))
		return error_memory(error);
	span = NULL;
	return 0;
}

static int add_sum(struct blocked_walk *walk, const struct chunk_wait_sum *sum,
		   const struct chunk_wait_period *period, struct hc_error *error)
{
	const struct wait_watch *watch = &walk->watch;
	struct blocked blocked = {
		.flags = sum->flags,
		.since = period->since,
		.until = period->until,
		.longest_start = after(period->until, -sum->longest_age_us),
		.longest_ns = after(0, sum->longest_us),
	};
	int64_t longest_end = after(blocked.longest_start, sum->longest_us);

	if (!wait_watch_overlap(watch, period->since, period->until))
		return 0;

	/* Of the longest, it is known exactly when it was. */
	blocked.ns = wait_watch_overlap(watch, blocked.longest_start, longest_end);
	blocked.count = blocked.ns > 0;
	if (sum->count > 1) {
		blocked.ns += wait_watch_share(watch, period,
					       (sum->us - MIN(sum->longest_us, sum->us)) * 1000);
		blocked.count += (uint64_t)wait_watch_share(watch, period, sum->count - 1);
	} else {
		blocked.since = blocked.longest_start;
		blocked.until = longest_end;
	}
	blocked.since = MAX(blocked.since, watch->since);
	blocked.until = MIN(blocked.until, watch->until);
	if (blocked.ns <= 0)
		return 0;
	blocked.thread = importer_add_thread(&walk->importer, sum->thread);
	blocked.stack = importer_add_stack(&walk->importer, sum->stack);
	blocked.waker = importer_add_thread(&walk->importer, sum->waker);
	return walk->visit(&blocked, walk->context, error);
}

static int add_periods(struct blocked_walk *walk, const struct chunk *chunk, struct hc_error *error)
{
	for (uint32_t row = 1; row < chunk->wait_periods.count; row++) {
		const struct chunk_wait_period *period = &chunk->wait_periods.items[row];

		if (wait_watch_breaks(&walk->watch, period) && tell_open_spans(walk, error) < 0)
			return -1;
		wait_watch_add(&walk->watch, period);
		if (period->since < walk->watch.until)
			walk->threshold_ns = after(0, period->threshold_us);
	}
	return 0;
}

static int add_chunk(const struct selected *selected, void *context, struct hc_error *error)
{
	struct blocked_walk *walk = context;
	const struct chunk *chunk = selected->chunk;

	if (!importer_begin(&walk->importer, chunk))
		return error_memory(error);
	if (add_periods(walk, chunk, error) < 0)
		return -1;
	for (uint32_t row = 1; row < chunk->wait_spans.count; row++) {
		const struct chunk_wait_span *span = &chunk->wait_spans.items[row];

		if (selected->threads[span->thread] &&
		    add_span(walk, span, (uint32_t)chunk->threads.items[span->thread].tid, error) <
			    0)
			return -1;
	}
	array_for_each(sum, &chunk->wait_sums)
		if (selected->threads[sum->thread] &&
		    add_sum(walk, sum, &chunk->wait_periods.items[sum->period], error) < 0)
			return -1;
	if (walk->visit_chunk && walk->visit_chunk(selected, walk->context, error) < 0)
		return -1;
	if (walk->names->failed ||
	    walk->names->threads.count + walk->names->stacks.count > MOST_NAMES)
		return error_set(error, ENOMEM,
				 "the waits are too many to hold; ask for a shorter range or fewer "
				 "threads");
	return 0;
}

int blocked_walk(struct blocked_walk *walk, struct source *source,
		 const struct selection *selection, struct coverage *coverage,
		 struct hc_error *error)
{
	walk->importer.into = walk->names = chunk_new();
	if (!walk->names)
		return error_memory(error);
	if (wait_scan(source, selection, SOURCE_FROM_CENSUS, FORESIGHT_NS, &walk->watch, coverage,
		      add_chunk, walk, error) < 0)
		return -1;
	return tell_open_spans(walk, error);
}

void blocked_walk_free(struct blocked_walk *walk)
{
	map_for_each(entry, &walk->open_spans)
		free(entry->value);
	map_free(&walk->open_spans);
	importer_free(&walk->importer);
	chunk_free(walk->names);
}
