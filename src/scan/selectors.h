/* From selectors as people type and paste them to the patterns of a selection. */
#pragma once

#include "base/error.h"
#include "scan/selection.h"

enum {
	SELECTOR_TEXT_SIZE = 32 * 1024
};

/* Start with a zeroed one. It must outlive the selection, whose patterns point into it. */
struct selectors {
	struct patterns typed[SELECTOR_COUNT];
	char text[SELECTOR_TEXT_SIZE];
	size_t text_used;
};

/* Adds all that `text` can mean to `selection`. Borrows `text`. */
int selectors_add(struct selectors *selectors, struct selection *selection, enum selector selector,
		  const char *text, struct hc_error *error);

/* How many of the kinds were given. */
size_t selectors_count(const struct selectors *selectors);
