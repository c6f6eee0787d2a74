/* One pass over a source: applies a selection to each chunk's tables, and gathers the losses. */
#pragma once

#include "scan/coverage.h"
#include "scan/selection.h"

/* A chunk, and for each row of three of its tables whether the selection wants it. */
struct selected {
	const struct chunk *chunk;
	const bool *events;
	const bool *cgroups;
	const bool *threads;
	/* The samples within the range; `end` is not one. */
	uint32_t first_sample;
	uint32_t end_sample;
};

/* A sample_filter whose context is a struct selected. */
sample_filter selected_has_sample;

/* Borrows `selected` for the call. Returns 0 to go on, or -1 with `error` set. */
typedef int selected_visitor(const struct selected *selected, void *context,
			     struct hc_error *error);

/* `flags` are those of a source's read(). The caller frees `coverage`, even after a failure. */
int scan(struct source *source, const struct selection *selection, unsigned flags,
	 struct coverage *coverage, selected_visitor *visit, void *context, struct hc_error *error);

/*
 * The same for one who reads each sample. Those of "off-cpu" each lie within one second, and the
 * losses include "truncated-stacks".
 */
int scan_samples(struct source *source, const struct selection *selection,
		 struct coverage *coverage, selected_visitor *visit, void *context,
		 struct hc_error *error);
