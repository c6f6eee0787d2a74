/*
 * Turns a mapping into a table, in the background: opens the file, has the sandbox survey it, and
 * has it parsed unless a table of the same contents is at hand.
 */
#pragma once

#include "symbols/reach.h"
#include "symbols/table.h"

#define LOADER_CAPACITY 192

struct loader;

/* A table, shared by all the files that have its contents. */
struct shared_table {
	struct table *table;
	uint64_t content;
	unsigned references;
};

enum load_outcome {
	LOAD_UNREACHABLE, /* for now; also if descriptors ran out */
	LOAD_TIMED_OUT,   /* in the sandbox, which may be the fault of the file or of its filesystem
			   */
	LOAD_UNCHANGED,   /* the file still has the stamp that the caller knew */
	LOAD_READ,
	LOAD_PREVIEW, /* a large file's names; its rules take longer, and another result follows */
};

struct load_result {
	enum load_outcome outcome;
	uint64_t time; /* just before the file was looked for */
	struct file_stamp stamp;
	struct shared_table *shared; /* the receiver's to release; NULL if the file is malformed */
};

typedef void load_receiver(void *context, const struct load_result *result);

/* Call it before starting any thread. */
struct loader *loader_new(struct hc_error *error);

/* Drops the loads under way without telling their receivers, and frees every table. */
void loader_free(struct loader *loader);

/*
 * False when the loader is full, or too many loads wait for the file's filesystem. Otherwise a
 * later loader_collect() will call `receive`.
 */
bool loader_start(struct loader *loader, const struct mapping *mapping,
		  const struct mapping_owner *owner, struct file_stamp known,
		  load_receiver *receive, void *context);

/* Moves each load on to its next step. Never blocks. */
void loader_collect(struct loader *loader);

/* A file that has just been found to hang, or NULL. Borrowed until the next loader_collect(). */
const char *loader_take_hung_path(struct loader *loader);

void loader_release(struct loader *loader, struct shared_table *shared);

size_t loader_pending(const struct loader *loader);
uint64_t loader_table_bytes(const struct loader *loader);

/* False once the sandbox has died. */
bool loader_can_parse(const struct loader *loader);
