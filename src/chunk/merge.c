#include "chunk/merge.h"

#include "chunk/copier.h"

void chunk_merge(struct chunk *chunk, const struct chunk *later)
{
	AUTO_COPIER struct copier copier = { .to = chunk };

	if (!copier_begin(&copier, later))
		return;
	copier_copy_head(&copier);
	schema_for_each(table)
		copier_copy_all(&copier, table->tag);
}

void chunk_merge_rows(struct chunk *chunk, const struct chunk *later, const struct row_set *table,
		      sample_filter *wants, const void *context)
{
	AUTO_COPIER struct copier copier = { .to = chunk };
	enum table_tag tag = schema_describe(later, table)->tag;

	if (!copier_begin(&copier, later))
		return;
	copier_copy_head(&copier);
	for (uint32_t row = 0; row < table->count; row++)
		if (wants(later, row, context))
			copier_copy(&copier, tag, row);
}

void chunk_merge_samples(struct chunk *chunk, const struct chunk *later, sample_filter *wants,
			 const void *context)
{
	chunk_merge_rows(chunk, later, &later->samples.set, wants, context);
}

void chunk_merge_selected(struct chunk *chunk, const struct chunk *later,
			  const struct row_filter *filter, uint64_t skipped)
{
	AUTO_COPIER struct copier copier = { .to = chunk };

	if (!copier_begin(&copier, later))
		return;
	copier_copy_head(&copier);
	schema_for_each(table) {
		struct table_roles roles = table_find_roles(table);

		if (skipped & TABLE_BIT(table->tag) || !table_has_time(&roles))
			continue;
		for (uint32_t row = table->first_row; row < table_rows(table, later)->count; row++)
			if (row_filter_selects(filter, later, &roles, row))
				copier_copy(&copier, table->tag, row);
	}
}
