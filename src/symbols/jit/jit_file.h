/*
 * The file in which a JIT compiler lists its code, /tmp/perf-PID.map: a line of "START SIZE NAME"
 * for each function. It is followed as it grows, with nothing held open in between.
 */
#pragma once

#include "base/buffer.h"
#include "base/units.h"
#include "symbols/jit/jit_search.h"
#include "symbols/location.h"

/* Of a file with more than this still to read, only the end is read. The rest can be searched. */
#define JIT_FILE_MAX_UNREAD (4 * MIB)
#define JIT_FILE_END (128 * KIB)
#define JIT_FILE_MAX_LINE (64 * KIB)

/* Where a process's file is, and how far it has been read. Begin with a zeroed one. */
struct jit_file {
	pid_t inner_pid; /* 0 until the process has been seen */
	uid_t user;
	dev_t directory_device;
	ino_t directory_inode;
	uint64_t start; /* of the lines that are this process's */
	uint64_t offset;
	uint64_t tail_hash; /* of the bytes just before `offset` */
};

/* What one reading found. Begin with a zeroed one, and free its `lines`. */
struct jit_news {
	bool exists;     /* there is a file, and it is this process's */
	bool more;       /* the limit ended the reading */
	bool skipped;    /* lines were passed over, which may overrule all that came before */
	bool incomplete; /* the file was refused, or is too large even to search */
	int64_t changed; /* on the wall clock */
	struct buffer lines;
};

/* Reads the whole lines that are new, in at most `limit` bytes. May wait for a disk. */
void jit_file_read(struct jit_file *file, const struct mapping_owner *owner, size_t limit,
		   struct jit_news *news);

/*
 * The same in our own /tmp, for a recorded process that began at `started` on the wall clock. It
 * skips only what lies before the last JIT_SEARCH_MAX_BYTES.
 */
void jit_file_read_recorded(struct jit_file *file, pid_t pid, int64_t started, size_t limit,
			    struct jit_news *news);

/* As jit_search(), in what has been read or skipped. It fails if that is no longer the same. */
enum jit_search_outcome jit_file_search(struct jit_file *file, const struct mapping_owner *owner,
					const struct jit_regions *regions, struct code_map *found);

/* Adds the lines to `map`, and spoils them. False if some did not fit. */
bool jit_news_apply(struct jit_news *news, uint64_t since, struct code_map *map);
