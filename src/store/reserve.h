/*
 * Room for the present on a disk that something else fills. The reserve is an empty file with
 * blocks allocated to it. It becomes the open segment by a change of name, so nobody else can get
 * at them.
 */
#pragma once

#include "store/retention.h"

/* Start with RESERVE_NONE. */
struct reserve {
	int file;
	uint64_t size;

	/* Bytes of history that were removed for a full disk, less those written since. */
	uint64_t debt;
	uint64_t last_freed;
	uint64_t written_since;
	/* After a removal whose room went to someone else, the next has to wait. */
	int64_t last_freed_at;
	int64_t pause_ns;
};

#define RESERVE_NONE ((struct reserve){ .file = -1 })

static inline bool error_is_full_disk(int code)
{
	return code == ENOSPC || code == EDQUOT;
}

/* Takes over the file that an earlier writer has left, if it is fit to be the reserve. */
void reserve_adopt(struct reserve *reserve, const struct store_files *files);

/* Takes what the disk has free, up to the usual size. False if the disk is too full for that. */
bool reserve_fill(struct reserve *reserve, const struct store_files *files);

/*
 * Removes the oldest history, and takes its room for the reserve, so that several blocks of `size`
 * fit. Nothing is removed if too much of the room that was made before has gone to others.
 */
struct removal reserve_trade_history(struct reserve *reserve, struct store_files *files,
				     uint64_t size, int64_t now);

/* Tells it of bytes that have reached the store. */
void reserve_note_written(struct reserve *reserve, uint64_t size);

/* Gives the file a name, and returns its descriptor, for appending; or -1. It is then empty. */
int reserve_use(struct reserve *reserve, int directory, const char *name);

/* Gives the room back. */
void reserve_release(struct reserve *reserve, int directory);
