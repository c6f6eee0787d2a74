/* What a source does hold, for telling someone whose question found nothing. */
#pragma once

#include "scan/selection.h"
#include "scan/source.h"

enum {
	INVENTORY_LIMIT = 10000
};

/* Start with its first two members. Each pool holds distinct names, up to INVENTORY_LIMIT. */
struct inventory {
	const struct selection *selection;
	bool of_readings; /* then the events are the measures */

	struct string_pool scopes;                 /* the cgroup patterns that were recorded */
	struct string_pool values[SELECTOR_COUNT]; /* but for ids */
	bool matched[SELECTOR_COUNT];              /* by any value, kept or not */
	bool pid_is_thread;                        /* a selected pid is the id of some thread */
	bool in_range; /* false if the range was not recorded, and this is of the last minute that
			  was */
	bool is_taken;
	bool failed;
};

/* Reads the selection's range of `source`, unless that has been done. */
int inventory_take(struct inventory *inventory, struct source *source, struct hc_error *error);

/* For a source that can be read once only: takes the inventory while it is. */
int inventory_watch(struct inventory *inventory, struct source **source, struct hc_error *error);

/* Adds one value. Sets `failed` when memory runs out. */
void inventory_note(struct inventory *inventory, enum selector selector, const char *value);

void inventory_free(struct inventory *inventory);
