/*
 * Chunks put aside, for work that depends on what comes later in the scan. They are kept as they
 * lie in memory, so none is decoded again. Past SPOOL_MEMORY they go to a file that has no name, in
 * $TMPDIR or /var/tmp.
 */
#pragma once

#include "base/buffer.h"
#include "base/units.h"
#include "chunk/extent.h"
#include "scan/selected.h"

#define SPOOL_MEMORY (64 * MIB)
#define SPOOL_LIMIT (16 * GIB)

struct spooled {
	struct extent extent;
	struct spool_image *image; /* NULL if it is in the file */
	uint64_t offset;
	size_t size;
};

/* A zeroed one is empty. */
struct spool {
	ARRAY(struct spooled) chunks; /* in the order added */
	uint64_t size;
	uint64_t file_size;
	int file;             /* open if `file_size` is not 0 */
	struct buffer loaded; /* the last chunk to go to the file or come from it */
};

/* Copies the chunk, and its selected rows unless `threads` is NULL. A failure adds nothing. */
int spool_add(struct spool *spool, const struct selected *selected, struct hc_error *error);

/* Visits one of its chunks, or each in turn. The visitor must not use the same spool. */
int spool_visit(struct spool *spool, const struct spooled *spooled, selected_visitor *visit,
		void *context, struct hc_error *error);
int spool_visit_all(struct spool *spool, selected_visitor *visit, void *context,
		    struct hc_error *error);

/* Leaves it empty. */
void spool_free(struct spool *spool);
