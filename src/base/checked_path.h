/*
 * Following a path on which another user may have put a link, whatever fs.protected_symlinks says.
 * Each step is opened and then checked, so the descriptors that come back are what was checked,
 * however the names change meanwhile. A link or a FIFO is refused, with EPERM, unless it belongs to
 * root, to the user we run as, or to the one who ran sudo.
 */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "base/error.h"

/* Where a path ends. Both descriptors are O_PATH ones. */
struct checked_path {
	int directory;
	char name[NAME_MAX + 1]; /* in `directory` */
	int file;                /* what has that name, or -1 */
	struct stat status;      /* of `file`, or zeros */
	bool is_link;            /* the path as given ends in one, which was followed */
	bool is_descriptor;      /* `name` is a link in /proc, and `file` is what it stands for */
};

#define CHECKED_PATH_CLOSED ((struct checked_path){ .directory = -1, .file = -1 })
#define AUTO_CHECKED_PATH CLEANUP(checked_path_close)

enum {
	CHECKED_PATH_NO_FOLLOW = 1, /* a link at the very end is itself the file */
	CHECKED_PATH_MAKE = 2, /* what is missing is made a directory, unless a link names it */
};

/* Only the last name may be missing. A failure reads "cannot VERB PATH: ...". Close it anyway. */
int checked_path_open(struct checked_path *end, const char *path, unsigned flags, const char *verb,
		      struct hc_error *error);
void checked_path_close(struct checked_path *end);

/* open() by way of such a path. `flags` cannot create, and may have O_NOFOLLOW. Sets errno too. */
int checked_open(const char *path, int flags, struct hc_error *error);
