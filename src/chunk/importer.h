/* Copies threads and stacks from borrowed chunks into one that outlives them, each row once. */
#pragma once

#include "chunk/chunk.h"

/* Its user fills in `into` and zeroes the rest. When memory runs out, `into->failed` is set. */
struct importer {
	struct chunk *into;
	const struct chunk *from;
	/* What the rows of `from` have become, or 0. */
	ARRAY(uint32_t) threads;
	ARRAY(uint32_t) stacks;
	ARRAY(uint32_t) path;
};

/* Borrows the chunk until the next call. False when memory runs out. */
bool importer_begin(struct importer *importer, const struct chunk *from);

/* Each takes a row of `from` and returns one of `into`. */
uint32_t importer_add_thread(struct importer *importer, uint32_t row);
uint32_t importer_add_stack(struct importer *importer, uint32_t row);

/* Leaves `into` alone. */
void importer_free(struct importer *importer);
