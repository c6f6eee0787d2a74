/* A borrowed chunk with changes laid over it. Only the tables that change are copied. */
#pragma once

#include "base/macros.h"
#include "chunk/chunk.h"

/* Start with `{ .chunk = *borrowed }`. When memory runs out, `chunk.failed` is set. */
struct overlay {
	struct chunk chunk;
	bool owns_strings;
	struct row_set *owned[6];
	size_t owned_count;
};

#define AUTO_OVERLAY CLEANUP(overlay_free)

/* Makes one of `chunk`'s tables fit to change, if it is not yet. False when memory runs out. */
bool overlay_own(struct overlay *overlay, struct row_set *table);

/* As chunk_add_string(). */
chunk_string overlay_add_string(struct overlay *overlay, const char *text);

/* Shows the changed chunk to a visitor, unless memory ran out. */
int overlay_visit(const struct overlay *overlay, chunk_visitor *visit, void *context,
		  struct hc_error *error);

void overlay_free(struct overlay *overlay);
