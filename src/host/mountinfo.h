/* The table of this process's mounts. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

/* Its strings point into the table's text. */
struct mount_entry {
	dev_t device;
	const char *top; /* the directory of the filesystem that it shows */
	const char *point;
	const char *type;
	const char *source;
	const char *options; /* of the filesystem */
};

/* `proc` is PROCFS_ROOT outside tests. */
int mountinfo_read(const char *proc, struct buffer *text, struct hc_error *error);

/* Takes the next entry from the text at `*rest`, which it changes. False at the end. */
bool mountinfo_next(char **rest, struct mount_entry *entry);

/* From "MAJOR:MINOR" at the start of `text`; 0 if that is not there. */
dev_t device_number_parse(const char *text);
