/* Adding one chunk, or a part of it, to another. When memory runs out, `chunk` has failed. */
#pragma once

#include "chunk/chunk.h"
#include "chunk/schema.h"

/* Adds `later`, which follows `chunk` in the same recording, to it. */
void chunk_merge(struct chunk *chunk, const struct chunk *later);

/* The same for some of its samples, with the rows and strings that they refer to and no others. */
void chunk_merge_samples(struct chunk *chunk, const struct chunk *later, sample_filter *wants,
			 const void *context);

/* The same for another of the tables of `later`. */
void chunk_merge_rows(struct chunk *chunk, const struct chunk *later, const struct row_set *table,
		      sample_filter *wants, const void *context);

/*
 * The same for the rows that `filter` selects, in every table that has a time. `skipped` has the
 * TABLE_BIT() of those that the caller copies in its own way, or does not want.
 */
void chunk_merge_selected(struct chunk *chunk, const struct chunk *later,
			  const struct row_filter *filter, uint64_t skipped);
