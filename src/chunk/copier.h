/* Copying rows from one chunk to another, each with whatever it refers to, and each only once. */
#pragma once

#include "base/macros.h"
#include "chunk/chunk.h"
#include "chunk/schema.h"

/* Fill in `to` and zero the rest. When memory runs out, `to` has failed. */
struct copier {
	const struct chunk *from;
	struct chunk *to;
	uint32_t *copies[TABLE_LIMIT]; /* by row: its number in `to`, or ROW_NONE */
	void *scratch[TABLE_LIMIT];    /* a row */
	ARRAY(uint32_t) pending;
};

#define AUTO_COPIER CLEANUP(copier_free)

/* Borrows `from` until the next call. False when memory runs out. */
bool copier_begin(struct copier *copier, const struct chunk *from);

/* Leaves both chunks alone. */
void copier_free(struct copier *copier);

/* For a caller that copies the rows of some table in its own way. */
static inline uint32_t *copier_slot(const struct copier *copier, enum table_tag tag, uint32_t row)
{
	return &copier->copies[tag][row];
}

/* Adds a row that is not in `from`, but refers to its rows and strings. Returns its number. */
uint32_t copier_add(struct copier *copier, enum table_tag tag, const void *row);

/* The number in `to` of a row or string of `from`. */
uint32_t copier_copy(struct copier *copier, enum table_tag tag, uint32_t row);
void copier_copy_all(struct copier *copier, enum table_tag tag);

/* A chunk is described by the first that went into it, and lasts as long as the last. */
void copier_copy_head(struct copier *copier);
