#include "export/waits_copy.h"

#include "chunk/merge.h"
#include "scan/waits/selected_waits.h"

struct opening {
	struct wait_walk walk;
	struct chunk **spans;
};

static int keep_span(const struct blocked *blocked, void *context, struct hc_error *error UNUSED)
{
	struct chunk *names = ((struct opening *)context)->walk.names;

	if (blocked->is_span)
		chunk_add(names, wait_spans, .start = blocked->longest_start,
			  .thread = blocked->thread, .stack = blocked->stack,
			  .flags = blocked->flags & ~(uint32_t)CHUNK_WAIT_INTERRUPT,
			  .summed_us = (uint64_t)blocked->summed_ns / MICROSECOND);
	return 0;
}

static int want(struct scan_entry *entry, const struct source *source UNUSED,
		struct hc_error *error)
{
	struct opening *opening = entry->state;

	opening->walk = (struct wait_walk){ .visit = keep_span, .context = opening };
	return wait_walk_want(&opening->walk, entry, error);
}

static int add(const struct selected *selected, void *state, struct hc_error *error)
{
	return wait_walk_add(&((struct opening *)state)->walk, selected, error);
}

static int finish(void *state, struct hc_error *error)
{
	struct opening *opening = state;
	int result = wait_walk_finish(&opening->walk, error);

	*opening->spans = TAKE(opening->walk.names);
	return result;
}

static void opening_free(void *state)
{
	wait_walk_free(&((struct opening *)state)->walk);
}

void waits_scan_opening(struct scan *scan, struct chunk **opening,
			const struct selection *selection)
{
	static const struct analysis analysis = { sizeof(struct opening), want, add,
						  .finish = finish, .free = opening_free };
	struct selection instant = *selection;

	instant.until = instant.since + 1;
	scan_add(scan, &analysis, &instant, NULL, &(struct opening){ .spans = opening });
}

static bool is_real_row(const struct chunk *chunk UNUSED, uint32_t row, const void *context UNUSED)
{
	return row > 0;
}

void waits_copy_opening(struct chunk *copy, const struct chunk *opening)
{
	chunk_merge_rows(copy, opening, &opening->wait_spans.set, is_real_row, NULL);
}
