/* A selection applied to one chunk, once for each row instead of once for each sample. */
#pragma once

#include "base/error.h"
#include "scan/selection.h"

/* A chunk, and for each row of four of its tables whether the selection wants it. */
struct selected {
	const struct chunk *chunk;
	const bool *events;
	const bool *cgroups;
	const bool *threads;
	/* The samples within the range; `end` is not one. */
	uint32_t first_sample;
	uint32_t end_sample;
	const bool *stacks; /* NULL for all */
};

/* Declares `sample`, a pointer to each selected sample in turn. */
#define selected_for_each(sample, selected)                                                       \
	for (uint32_t row_ = (selected)->first_sample; row_ < (selected)->end_sample; row_++)     \
		for (const struct chunk_sample *sample = &(selected)->chunk->samples.items[row_]; \
		     sample && selected_wants(selected, sample); sample = NULL)

/* Borrows `selected` for the call. Returns 0 to go on, or -1 with `error` set. */
typedef int selected_visitor(const struct selected *selected, void *context,
			     struct hc_error *error);

/* What a struct selected points into. A zeroed one is empty. */
typedef ARRAY(bool) row_flags;

/* Fills in the rest from `selected->chunk`. False when memory runs out. */
bool selected_apply(struct selected *selected, const struct selection *selection, row_flags *flags);

/* Narrows its samples to those from `since` up to `until`. */
void selected_set_range(struct selected *selected, int64_t since, int64_t until);

static inline bool selected_has_stack(const struct selected *selected, uint32_t stack)
{
	return !selected->stacks || selected->stacks[stack];
}

/* Whether a sample is wanted, whatever its time. */
static inline bool selected_wants(const struct selected *selected,
				  const struct chunk_sample *sample)
{
	return selected->events[sample->event] && selected->threads[sample->thread] &&
	       selected_has_stack(selected, sample->stack);
}

/* A sample_filter whose context is a struct selected. */
sample_filter selected_has_sample;
