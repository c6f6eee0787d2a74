/*
 * The tables that are in memory, by the hash of what they were made from, and whose they are. A
 * large one is moved to the cache as soon as the disk has taken it.
 */
#pragma once

#include "symbols/cache/table_cache.h"

/* A table, shared by all the files that have its contents. */
struct shared_table {
	struct table_set *set;
	struct symbol_table *table; /* may be exchanged at any update */
	uint64_t content;           /* 0 if it is not to be found by that */
	uint64_t service;           /* that first needed it */
	unsigned references;
	bool is_header; /* it has only the build id and the segments */
};

/* Set the bound of `bytes` in a zeroed one. */
struct table_set {
	struct table_cache *cache; /* borrowed, or NULL */
	struct map by_content;
	struct shares bytes;
};

/* Takes over `table`, which may be NULL. The caller gets the first reference, or NULL. */
struct shared_table *table_set_add(struct table_set *set, struct symbol_table *table,
				   uint64_t content, uint64_t service);

/* Borrowed. */
struct shared_table *table_set_find(const struct table_set *set, uint64_t content);

/* Once every table has been released. */
void table_set_free(struct table_set *set);

/* These take NULL too. */
struct shared_table *shared_table_hold(struct shared_table *shared);
void shared_table_release(struct shared_table *shared);

/* Whether the names that it left on disk can no longer be had. */
static inline bool shared_table_has_failed(const struct shared_table *shared)
{
	return shared && shared->table->pages && shared->table->pages->has_failed;
}
