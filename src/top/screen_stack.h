/* The screens that were entered, from the cgroup tree down to the one in view. */
#pragma once

#include "scan/selection.h"
#include "top/listing.h"

enum level_kind {
	LEVEL_CGROUPS,
	LEVEL_PROCESSES,
	LEVEL_FUNCTIONS,
	LEVEL_CALLERS,
	LEVEL_WHY,
};

enum {
	MOST_LEVELS = 256,
	TYPED_SIZE = 128,
};

/* How a sheet is listed. It outlives each sheet, so it knows rows by their ids. */
struct arrangement {
	char sort[FIGURE_TITLE_SIZE]; /* a heading, or the subject; failing that the first */
	bool reversed;
	char search[TYPED_SIZE];
	ARRAY(uint64_t) folded;
	uint64_t cursor; /* 0 stays on the first row, whichever that is */
	size_t scroll;   /* the first line on the screen */
};

struct level {
	enum level_kind kind;
	uint64_t serial; /* no other level has had it */
	struct arrangement arrangement;

	/* The row of the level before that led here, if `narrows`. NULL is unknown. */
	bool narrows;
	char *name;
	char *place;
	int32_t pid;
};

/* A zeroed one is at the cgroup tree. */
struct trail {
	struct level levels[MOST_LEVELS];
	size_t depth; /* the index of the level in view */
	uint64_t serials;
};

static inline const struct level *trail_top(const struct trail *trail)
{
	return &trail->levels[trail->depth];
}

/* Goes down by a row of the sheet in view, or by NULL for all of them. */
int trail_enter(struct trail *trail, enum level_kind kind, const struct sheet *sheet,
		const struct sheet_row *row, struct hc_error *error);

/* False at the cgroup tree. */
bool trail_leave(struct trail *trail);

/*
 * Narrows `selection` to the cgroup and process that were entered, whose names it borrows. Returns
 * a number that changes whenever they do.
 */
uint64_t trail_select(const struct trail *trail, struct selection *selection);

void trail_free(struct trail *trail);
