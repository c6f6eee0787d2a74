/*
 * The names of finished files, PATH.YYYYMMDDhhmmssCC, and how many of them are kept.
 * `directory` is the one that holds `path`, of which only the last name is looked up.
 */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

/*
 * Renames `path` after the wall time `now`, and puts the new name in `name`. It takes a later
 * hundredth of a second rather than a name in use or one not after `latest`, which it updates.
 */
int dump_rename(int directory, const char *path, int64_t now, int64_t *latest, struct buffer *name,
		struct hc_error *error);

/* Removes the oldest dumps of `path`, whoever made them, until `newest` and `keep` - 1 are left. */
int dump_prune(int directory, const char *path, const char *newest, uint64_t keep,
	       struct hc_error *error);
