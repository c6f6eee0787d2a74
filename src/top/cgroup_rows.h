/* The rows of the cgroup listing, made a tree as their paths arrive. */
#pragma once

#include "base/buffer.h"
#include "top/listing.h"

struct cgroup_rows {
	struct listing *listing;
	struct buffer path;
	uint32_t common; /* the deepest row that holds all those asked for; ROW_NONE at first */
};

/* A cgroup's row, made with its ancestors'. NULL, the unknown one, is below the root. */
struct listing_row *cgroup_rows_get(struct cgroup_rows *rows, const char *path);

/* Turns each row's own figure into a total with those below it. */
void cgroup_rows_add_up(struct cgroup_rows *rows, int figure);

/* Takes all figures from the ancestors of `common`, which would pass off its as theirs. */
void cgroup_rows_blank_ancestors(struct cgroup_rows *rows);

/* Hides the ancestors of `common`, and frees `rows`. */
void cgroup_rows_finish(struct cgroup_rows *rows);
