/* A store's files as its writer knows them, and which of them go when. */
#pragma once

#include "store/catalog.h"

#define DISK_BLOCK 4096

struct store_limits {
	uint64_t max_size; /* of all the store's files, at every moment */
	int64_t max_age_ns;
};

/* Files that were removed. */
struct removal {
	uint64_t files;
	uint64_t size;
	int64_t samples_ns; /* how much time their samples covered */
	struct extent extent;
};

struct store_files {
	char *path;
	int directory; /* holds the lock */
	struct store_limits limits;
	catalog segments;       /* with their sizes. Only the last may be open */
	uint64_t open_room;     /* that is allocated to the open one, if it was the reserve */
	uint64_t lent;          /* of max-size, to files that are not the store's */
	struct removal removed; /* for its owner to clear */
};

/* Files are charged in whole disk blocks, so that `du` agrees with the limit too. */
uint64_t retention_charge(uint64_t size);

/* The part of max-size that is set aside for a full disk. */
uint64_t retention_reserve(const struct store_limits *limits);

/* What the files are charged together. */
uint64_t retention_used(const struct store_files *files);

int retention_remove_expired(struct store_files *files, int64_t now, struct hc_error *error);

/* Removes files until `size` more bytes fit: samples first, while sums keep to their shares. */
int retention_make_room(struct store_files *files, uint64_t size, struct hc_error *error);

/* Removes what would go next if the store were full, but never the newest samples. */
bool retention_remove_oldest(struct store_files *files);

void removal_add(struct removal *total, const struct removal *more);

/* What the files of one resolution hold. */
struct resolution_usage {
	uint64_t size;
	int64_t covered_ns;
};

/* How far back each resolution will go if all grow as they have; 0 where nothing tells yet. */
void retention_project(const struct resolution_usage usage[RESOLUTION_COUNT],
		       const struct store_limits *limits, int64_t reach_ns[RESOLUTION_COUNT]);
