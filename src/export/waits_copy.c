#include "export/waits_copy.h"

#include "chunk/merge.h"
#include "scan/waits/selected_waits.h"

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
