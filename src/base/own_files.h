/* Making and opening our own files where someone else may have been first. */
#pragma once

#include <sys/stat.h>

#include "base/file.h"

/* Of a directory whose group may read the files that are made in it. */
#define SHARED_DIRECTORY_MODE (S_ISGID | S_IRWXU | S_IRGRP | S_IXGRP)
#define PRIVATE_FILE_MODE (S_IRUSR | S_IWUSR)
#define SHARED_FILE_MODE (PRIVATE_FILE_MODE | S_IRGRP)

/* Of the files in a directory: private, unless it is an open one with SHARED_DIRECTORY_MODE. */
mode_t own_file_mode(int directory);

/* A new, empty file of that mode in place of whatever had the name; or -1 with errno set. */
int own_file_create(int directory, const char *name, int flags);

/* The same, but private in any directory. */
int own_file_create_private(int directory, const char *name, int flags);

/* A new FIFO in the same way. It is open at both ends, and never blocks. */
int own_fifo_create(int directory, const char *name, struct hc_error *error);

/* Whether it is a plain file of ours that has no other name. */
bool own_file_is_plain(int file);

/* file_read(), but never through a link. */
int own_file_read(int directory, const char *name, size_t limit, struct buffer *contents,
		  struct hc_error *error);

/*
 * Opens a directory in which nobody else can put anything, making it if need be. A link or another
 * user's directory is refused. `path` is for messages.
 */
int own_directory_open(int parent, const char *name, const char *path, struct hc_error *error);
