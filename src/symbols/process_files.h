/*
 * Reaches the files of other processes, whatever their mount namespace, without entering it. Every
 * function here may wait for a disk.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "elf/parse.h"
#include "symbols/location.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define MAX_DEBUG_FILES 4

/* Tells one state of a file from another. */
struct file_stamp {
	int64_t changed; /* on the wall clock */
	int64_t size;
};

struct stat;
struct file_stamp file_stamp_read(const struct stat *status);

/* An O_PATH descriptor of the file of `mapping`, and of no other that took its place; or -1. */
int open_mapped_file(const struct mapping *mapping, const struct mapping_owner *owner,
		     struct file_stamp *stamp);

/* Opens for reading the regular file at a path of ours, or returns -1. */
int open_regular_file(const char *path);

/* An O_PATH descriptor of the file at the path of `file`, if it has its device and inode. */
int open_recorded_file(const struct mapped_file *file, struct file_stamp *stamp);

/* An O_PATH descriptor of the owner's root; if it has gone, of the next best. */
int open_process_root(const struct mapping_owner *owner);

/* Opens for reading what an O_PATH descriptor refers to. Gives -1 for -1. */
int read_process_file(int handle);

/* A file that holds our own vDSO, which is that of every process of our word size. */
int open_vdso(void);

/* Opens what may be the debug file of the binary at `path`, and returns how many were found. */
size_t open_debug_files(int root, const char *path, const struct outline *outline,
			int files[MAX_DEBUG_FILES]);
