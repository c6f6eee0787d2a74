#include "chunk/overlay.h"

#include <assert.h>

bool overlay_own(struct overlay *overlay, struct row_set *table)
{
	for (size_t i = 0; i < overlay->owned_count; i++)
		if (overlay->owned[i] == table)
			return true;

	struct row_set copy = row_set_make(table->row_size, table->key_size);

	if (table->count && !row_set_extend(&copy, table->count)) {
		overlay->chunk.failed = true;
		return false;
	}
	if (table->count)
		memcpy(copy.rows, table->rows, (size_t)table->count * table->row_size);
	*table = copy;
	assert(overlay->owned_count < LENGTH(overlay->owned));
	overlay->owned[overlay->owned_count++] = table;
	return true;
}

static bool own_strings(struct overlay *overlay)
{
	const struct string_pool *borrowed = &overlay->chunk.strings;
	struct string_pool copy = { 0 };

	for (uint32_t i = 1; i < string_pool_count(borrowed); i++)
		if (!string_pool_append(&copy, string_pool_get(borrowed, i),
					string_pool_length(borrowed, i))) {
			string_pool_free(&copy);
			overlay->chunk.failed = true;
			return false;
		}
	overlay->chunk.strings = copy;
	overlay->owns_strings = true;
	return true;
}

chunk_string overlay_add_string(struct overlay *overlay, const char *text)
{
	if (!overlay->owns_strings && !own_strings(overlay))
		return 0;
	return chunk_add_string(&overlay->chunk, text);
}

int overlay_visit(const struct overlay *overlay, chunk_visitor *visit, void *context,
		  struct hc_error *error)
{
	return overlay->chunk.failed ? error_memory(error) : visit(&overlay->chunk, context, error);
}

void overlay_free(struct overlay *overlay)
{
	while (overlay->owned_count)
		row_set_free(overlay->owned[--overlay->owned_count]);
	if (overlay->owns_strings)
		string_pool_free(&overlay->chunk.strings);
}
