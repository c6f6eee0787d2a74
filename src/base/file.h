/* Whole-file reads and writes. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

/*
 * Replaces what `contents` holds with the file at `path`, relative to `directory` (or AT_FDCWD).
 * A NUL follows the data. Fails with EFBIG past `limit` bytes, and never waits on a FIFO.
 */
int file_read(int directory, const char *path, size_t limit, struct buffer *contents,
	      struct hc_error *error);

/* The same for the rest of an open file. `name` is for messages. */
int file_read_rest(int descriptor, const char *name, size_t limit, struct buffer *contents,
		   struct hc_error *error);

/* Writes all the bytes, or returns -1 with errno set. */
int file_write(int descriptor, const void *bytes, size_t size);

/* Opens afresh the file behind a descriptor, which may be an O_PATH handle. -1 with errno set. */
int file_reopen(int descriptor, int flags);

/* Whether `name` is known to be missing, or to be another file than the open one. */
bool file_has_lost_name(int descriptor, int directory, const char *name);

/* A listing of the directory at `path`, or NULL with errno set. */
DIR *directory_open(int parent, const char *path);

/* Whether the filesystem that holds `path` has less than 1 MiB free. */
bool disk_is_full(int directory, const char *path);

/* Raises the process's limit on descriptors as far as it may. */
void allow_many_descriptors(void);
