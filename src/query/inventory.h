/* What a source does hold, for telling someone whose question found nothing. */
#pragma once

#include "query/source.h"

/* Each pool holds distinct names, and stops growing at INVENTORY_LIMIT. */
struct inventory {
	struct string_pool scopes; /* the cgroup patterns that were recorded */
	struct string_pool cgroups;
	struct string_pool containers;
	struct string_pool events;
	bool in_range; /* false if the range was not recorded, and this is of the last minute that
			  was */
};

enum {
	INVENTORY_LIMIT = 10000
};

#define AUTO_INVENTORY CLEANUP(inventory_free)

/* Fills in a zeroed inventory. Free it even after a failure. */
int inventory_take(struct inventory *inventory, struct source *source, int64_t since, int64_t until,
		   struct hc_error *error);

void inventory_free(struct inventory *inventory);
