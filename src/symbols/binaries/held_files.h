/*
 * Files that are kept open in case a sample needs them after their process has gone. Decides when
 * each is closed: an open file keeps its space if it is deleted, and keeps its mount busy.
 */
#pragma once

#include <sys/queue.h>

#include "base/units.h"
#include "symbols/name_account.h"

#define HELD_MAX_BYTES (256 * MIB)
#define HELD_MAX_FILES 1024

/* How long after its process's end. The stacks of waits are named a period late. */
#define HELD_AFTER_END (3 * SECOND)

/* For one on a mount that the host may want to unmount: after that end, and after its mapping. */
#define HELD_BRIEFLY_AFTER_END (100 * MILLISECOND)
#define HELD_BRIEFLY (2 * SECOND)

struct held_file {
	TAILQ_ENTRY(held_file) link;
	struct mapping_owner owner; /* the last to map it */
	uint64_t service;
	uint64_t size;
	uint64_t since;
	bool may_block_unmount;
};

struct held_files {
	const struct name_account *account;
	void (*release)(struct held_file *file); /* hears of one that is no longer held */
	TAILQ_HEAD(, held_file) list;            /* the oldest first */
	struct shares bytes;
	struct shares count;
	uint64_t next_review;
};

void held_files_begin(struct held_files *held, const struct name_account *account,
		      void (*release)(struct held_file *file));

/* Once it is empty. */
void held_files_free(struct held_files *held);

/* Borrows `file` until it is removed or released. */
void held_files_add(struct held_files *held, struct held_file *file);
void held_files_remove(struct held_files *held, struct held_file *file);

/* Releases the files that no sample can need, and the oldest of each service over its share. */
void held_files_review(struct held_files *held, uint64_t now);
