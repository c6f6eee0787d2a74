/*
 * Turns a mapping into a table, in the background. It opens the file at once, and holds it. When a
 * sample needs it, and its service is within its shares, the sandbox outlines it, and parses it
 * unless a table of the same contents is in memory or in the cache.
 */
#pragma once

#include "symbols/binaries/load.h"

struct loader;

/* A mapping of a file, and who needs it. */
struct load_cause {
	const struct mapping *mapping;
	const struct mapping_owner *owner;
	uint64_t service;
	bool is_sampled;
	bool is_minor; /* not worth the parsing of a huge binary */
};

/* Call it before starting any thread. `max_bytes` is for the tables in memory. */
struct loader *loader_new(const struct table_cache_options *cache, uint64_t max_bytes,
			  struct name_account *account, struct hc_error *error);

/* Abandons the loads that are not parked. Drop the others next, release the tables, and free it. */
void loader_stop(struct loader *loader);
void loader_free(struct loader *loader);

/*
 * NULL when the service has too many loads, or too many wait for the file's filesystem. Otherwise a
 * later loader_collect() will call `receive`, which ends the load.
 */
struct load *loader_start(struct loader *loader, const struct load_cause *cause,
			  struct file_stamp known, load_receiver *receive, void *context);

/* Tells a load of another cause. False if it is put off, because the service is over a share. */
bool loader_resume(struct load *load, const struct load_cause *cause);

/* The build id, and perhaps the names, of what `mapping` holds, if they are known yet. */
const struct shared_table *loader_preview(const struct load *load, const struct mapping *mapping);

/* Ends a load without a result. False, and does nothing, while a thread is working on it. */
bool loader_drop(struct load *load);

/* Moves each load on to its next step. Never blocks. */
void loader_collect(struct loader *loader, uint64_t now);

/* A file that has just been found to hang, or NULL. Borrowed until the next loader_collect(). */
const char *loader_take_hung_path(struct loader *loader);

bool loader_is_busy(const struct loader *loader);
const struct table_set *loader_tables(const struct loader *loader);

/* False once the sandbox has died. */
bool loader_can_parse(const struct loader *loader);
