/* A store's files as its writer knows them, and which of them go when. */
#pragma once

#include "store/catalog.h"
#include "store/store.h"

struct holdings {
	char *path;
	int directory; /* holds the lock */
	struct store_limits limits;
	catalog segments; /* with their sizes. Only the last may be open */
};

/* Files are charged in whole disk blocks, so that `du` agrees with the limit too. */
uint64_t retention_charge(uint64_t size);

int retention_remove_expired(struct holdings *holdings, int64_t now, struct hc_error *error);

/* Removes files until `size` more bytes fit: samples first, while sums keep to their shares. */
int retention_make_room(struct holdings *holdings, uint64_t size, struct hc_error *error);

/* What the files of one grain hold. */
struct usage {
	uint64_t size;
	int64_t covered_ns;
};

/* How far back each grain will go if all grow as they have so far; 0 where nothing tells yet. */
void retention_project(const struct usage usage[GRAIN_COUNT], const struct store_limits *limits,
		       int64_t reach_ns[GRAIN_COUNT]);
