/*
 * Large tables on disk, by the hash of what they were made from. One that is in use has its index
 * and rules in memory, and its names are read a page at a time. Only opening the cache blocks: a
 * disk that is full, hangs or returns other bytes makes requests fail, and the binary is parsed.
 */
#pragma once

#include "symbols/cache/name_pages.h"
#include "symbols/name_account.h"

#define TABLE_CACHE_MIN_TABLE MIB

struct table_cache;

struct table_cache_options {
	const char *directory; /* made if missing; NULL to keep every table in memory */
	uint64_t max_bytes;
	int64_t max_age_ns;       /* since a table was last used */
	struct hc_error *failure; /* hears why there is no cache after all */
};

/* `table` has no names, and is for table_cache_release(). It is NULL after a failure. */
typedef void table_receiver(void *context, struct symbol_table *table);

/* Borrows the account. */
struct table_cache *table_cache_open(const struct table_cache_options *options,
				     struct name_account *account, struct hc_error *error);

/* Fails the requests under way, and takes no more. False if a thread is stuck with one. */
bool table_cache_stop(struct table_cache *cache);

/* After a stop that succeeded, and the release of every table. */
void table_cache_free(struct table_cache *cache);

/* What the hashes of its tables were seeded with. */
uint64_t table_cache_seed(const struct table_cache *cache);

/* The size of its files, with those being written. */
uint64_t table_cache_size(const struct table_cache *cache);

/* Whether a read would be tried. */
bool table_cache_has(const struct table_cache *cache, uint64_t content);

/* If these return true, a later update will call `receive`. `table` is borrowed until then. */
bool table_cache_read(struct table_cache *cache, uint64_t content, uint64_t service,
		      table_receiver *receive, void *context);
bool table_cache_write(struct table_cache *cache, uint64_t content, uint64_t service,
		       const struct symbol_table *table, table_receiver *receive, void *context);

void table_cache_release(struct table_cache *cache, struct symbol_table *table);

/* Takes in finished work, and has the pages read that name_pages_find() has missed. */
void table_cache_update(struct table_cache *cache, uint64_t now);
