/* Paths, listings, and whole-file reads and writes. */
#pragma once

#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

/* One that did not fit is a byte too long for the kernel, so it cannot name some other file. */
struct path_text {
	char text[PATH_MAX + 1];
};

/* Both live until the end of the expression, or in a variable. */
struct path_text path_format(const char *format, ...) PRINTF(1);
#define descriptor_path(descriptor) path_format("/proc/self/fd/%d", descriptor)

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

/* openat2(), with `resolve` a set of RESOLVE_ flags. -1 with errno set. */
int file_open_resolving(int directory, const char *path, int flags, uint64_t resolve);

/* Whether `name` is known to be missing, or to be another file than the open one. */
bool file_has_lost_name(int descriptor, int directory, const char *name);

/* A listing of the directory at `path`, or NULL with errno set. */
DIR *directory_open(int parent, const char *path);

/* Its next subdirectory other than "." and "..", or NULL. `listing` may be NULL. */
const struct dirent *directory_next_child(DIR *listing);

/* Whether the filesystem that holds `path` has less than 1 MiB free. */
bool disk_is_full(int directory, const char *path);

/* Raises the process's limit on descriptors as far as it may. */
void allow_many_descriptors(void);
