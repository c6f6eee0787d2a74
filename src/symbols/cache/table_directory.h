/*
 * The files of the table cache, as the main thread knows them, and which of them go when room is
 * needed. Only opening and the functions that say so touch the disk.
 */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "budget/shares.h"

struct stored_table {
	uint64_t content;
	uint64_t service; /* that first needed it */
	uint64_t size;    /* in whole disk blocks */
	int64_t used;     /* on the wall clock */
	bool is_in_use;
};

typedef ARRAY(struct stored_table) stored_tables;

/* Tables are only as good as the parser that made them, so they belong to one build of hindcast. */
struct table_key {
	uint64_t program; /* a hash of it */
	uint64_t seed;    /* secret */
};

struct table_directory {
	int descriptor;
	struct table_key key;
	stored_tables tables;
	struct shares bytes;
};

/* Makes it if need be, and removes all that this program did not write with its present key. */
int table_directory_open(struct table_directory *directory, const char *path, uint64_t max_bytes,
			 struct hc_error *error);
void table_directory_close(struct table_directory *directory);

/* Borrowed until the next change. */
struct stored_table *table_directory_find(const struct table_directory *directory,
					  uint64_t content);

/* Lists a table, and moves idle ones to `evicted` to make room. False if there is no way. */
bool table_directory_add(struct table_directory *directory, struct stored_table table,
			 stored_tables *evicted);

void table_directory_evict(struct table_directory *directory, struct stored_table *table,
			   stored_tables *evicted);

/* Evicts the idle tables that were last used before `time`. */
void table_directory_expire(struct table_directory *directory, int64_t time,
			    stored_tables *evicted);

/* These block, and any thread may call them. The first two give a descriptor, or -1. */
int table_directory_create_file(const struct table_directory *directory,
				const struct stored_table *table);
int table_directory_open_file(const struct table_directory *directory,
			      const struct stored_table *table);
void table_directory_remove_file(const struct table_directory *directory,
				 const struct stored_table *table);

/* Whether the disk could take `size` more, and leave as much as the cache may hold. Blocks. */
bool table_directory_has_space(const struct table_directory *directory, uint64_t size);
