/* What a source does hold, for telling someone whose question found nothing. */
#pragma once

#include "scan/scan.h"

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
	int64_t read_from; /* it has had the chunks from this time to the range's end; 0 for none */
	struct coverage coverage; /* of the scan that it last went with */
	bool is_taken;
	bool failed;
};

/* Takes in what the scan reads for others, at a cost only while some selector has not matched. */
void inventory_scan(struct scan *scan, struct inventory *inventory);

/* Reads whatever else it needs, such as the tasks that were listed before the range. */
int inventory_complete(struct inventory *inventory, struct source *source, struct hc_error *error);

/* Adds one value. Sets `failed` when memory runs out. */
void inventory_note(struct inventory *inventory, enum selector selector, const char *value);

void inventory_free(struct inventory *inventory);
