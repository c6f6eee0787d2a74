/* A piece of executable memory in a process. */
#pragma once

#include <stdint.h>

#include <hindcast/record.h>

#include "base/map.h"

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset; /* of `start` in the file */
	uint64_t time;   /* when it was made, or seen in /proc */
	struct mapped_file *file;
};

/* What is mapped. Shared by the mappings of one file under one path, and freed with the last. */
struct mapped_file {
	uint64_t key; /* a hash of the fields below, to cache by */
	uint64_t device;
	uint64_t inode;       /* 0 for anonymous memory, the vDSO and the like */
	uint64_t generation;  /* of the inode; 0 if unknown */
	uint8_t build_id[20]; /* only where the source gave one */
	uint8_t build_id_size;
	unsigned references;
	/* A file that lay here before, or lies alongside, whose code this may be a copy of. */
	struct mapping origin; /* its `file` is NULL if there is none */
	char path[];           /* in the process's mount namespace; or like "//anon" and "[vdso]" */
};

/* Whether it is a file. An old record, or one with a build id, gives no inode. */
static inline bool mapped_file_has_path(const struct mapped_file *file)
{
	return file->inode || (file->path[0] == '/' && file->path[1] != '/');
}

/* Whether it has the path that a record gives. */
bool mapped_file_is_at(const struct mapped_file *file, const char *path);

/* Whether it is memory that a program could have filled itself: anonymous, or an unlinked file. */
bool mmap_may_be_copy(const struct hc_mmap *mmap);

/*
 * A reference to the file that `mmap` names, which is added to `files` if new; or NULL. `origin`
 * may be NULL.
 */
struct mapped_file *mapped_file_get(struct map *files, const struct hc_mmap *mmap,
				    const struct mapping *origin);

/* A copy for another thread, without the origin, for the caller to free(); or NULL. */
struct mapped_file *mapped_file_copy(const struct mapped_file *file);
void mapped_file_unref(struct map *files, struct mapped_file *file);
