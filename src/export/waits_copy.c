#include "export/waits_copy.h"

#include "scan/waits/selected_waits.h"

struct filter {
	const struct selected *selected;
	const struct selection *selection;
};

static int keep_span(const struct blocked *blocked, void *context, struct hc_error *error UNUSED)
{
	struct chunk *names = ((struct selected_waits_walk *)context)->names;

	if (blocked->is_span)
		chunk_add(names, wait_spans, .start = blocked->longest_start,
			  .thread = blocked->thread, .stack = blocked->stack,
			  .flags = blocked->flags & ~(uint32_t)CHUNK_WAIT_INTERRUPT,
			  .summed_us = (uint64_t)blocked->summed_ns / MICROSECOND);
	return 0;
}

struct chunk *waits_gather_opening(struct source *source, const struct selection *selection,
				   struct hc_error *error)
{
	AUTO_BLOCKED_WALK struct selected_waits_walk walk = { .visit = keep_span,
							      .context = &walk };
	CLEANUP(coverage_free) struct coverage coverage = { 0 };
	struct selection instant = *selection;

	instant.until = instant.since + 1;
	if (selected_waits_walk(&walk, source, &instant, &coverage, error) < 0)
		return NULL;
	return TAKE(walk.names);
}

static bool is_real_row(const struct chunk *chunk UNUSED, uint32_t row, const void *context UNUSED)
{
	return row > 0;
}

void waits_copy_opening(struct chunk *copy, const struct chunk *opening)
{
	chunk_merge_rows(copy, opening, &opening->wait_spans.set, is_real_row, NULL);
}

static bool wants_period(const struct chunk *chunk, uint32_t row, const void *context)
{
	const struct selection *selection = ((const struct filter *)context)->selection;
	const struct chunk_wait_period *period = &chunk->wait_periods.items[row];

	return period->until > selection->since && period->since < selection->until;
}

static bool wants(const struct filter *filter, uint32_t period, uint32_t thread)
{
	return filter->selected->threads[thread] &&
	       wants_period(filter->selected->chunk, period, filter);
}

static bool wants_time(const struct chunk *chunk, uint32_t row, const void *filter)
{
	return wants(filter, chunk->thread_times.items[row].period,
		     chunk->thread_times.items[row].thread);
}

static bool wants_rival(const struct chunk *chunk, uint32_t row, const void *filter)
{
	return wants(filter, chunk->rivals.items[row].period, chunk->rivals.items[row].thread);
}

static bool wants_sum(const struct chunk *chunk, uint32_t row, const void *filter)
{
	return wants(filter, chunk->wait_sums.items[row].period,
		     chunk->wait_sums.items[row].thread);
}

static bool wants_span(const struct chunk *chunk, uint32_t row, const void *context)
{
	const struct filter *filter = context;
	const struct chunk_wait_span *span = &chunk->wait_spans.items[row];

	return row && filter->selected->threads[span->thread] &&
	       span->start < filter->selection->until;
}

void waits_copy(struct chunk *copy, const struct selected *selected,
		const struct selection *selection)
{
	const struct chunk *chunk = selected->chunk;
	struct filter filter = { selected, selection };

	if (chunk->wait_periods.count <= 1 && chunk->wait_spans.count <= 1)
		return;
	chunk_merge_rows(copy, chunk, &chunk->wait_periods.set, wants_period, &filter);
	chunk_merge_rows(copy, chunk, &chunk->thread_times.set, wants_time, &filter);
	chunk_merge_rows(copy, chunk, &chunk->rivals.set, wants_rival, &filter);
	chunk_merge_rows(copy, chunk, &chunk->wait_sums.set, wants_sum, &filter);
	chunk_merge_rows(copy, chunk, &chunk->wait_spans.set, wants_span, &filter);
}
