/*
 * Write, then rename: a file that gets its name only when it is whole, so that a reader finds the
 * old contents or the new. Neither name is ever followed as a link.
 */
#pragma once

#include "base/own_files.h"

struct staged_file {
	int directory;         /* borrowed */
	int descriptor;        /* for appending; -1, with errno set, if it could not be made */
	const char *temporary; /* borrowed; NULL once there is nothing to remove */
};

/* What must hold after a power cut. */
enum sync_level {
	SYNC_NOTHING,
	SYNC_DATA, /* the name has the old contents or all of the new */
	SYNC_NAME, /* it has the new */
};

#define AUTO_STAGED_FILE CLEANUP(staged_file_close)

/* Made as by own_file_create(). A fixed temporary name means that kills leave one file at most. */
struct staged_file staged_file_create(int directory, const char *temporary);

/* Gives it `name`, in place of whatever has that. -1 with errno set. */
int staged_file_commit(struct staged_file *file, const char *name, enum sync_level level);

/* Removes a file that was not committed. Keeps errno. */
void staged_file_close(struct staged_file *file);

/* All three steps, for contents that are in memory. -1 with errno set. */
int file_replace(int directory, const char *temporary, const char *name,
		 const struct buffer *contents, enum sync_level level);
