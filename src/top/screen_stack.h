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

/* How a listing is listed. It outlives each listing, so it knows rows by their ids. */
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
struct screen_stack {
	struct level levels[MOST_LEVELS];
	size_t depth; /* the index of the level in view */
	uint64_t serials;
};

static inline const struct level *screen_stack_top(const struct screen_stack *screens)
{
	return &screens->levels[screens->depth];
}

/* Goes down by a row of the listing in view, or by NULL for all of them. */
int screen_stack_enter(struct screen_stack *screens, enum level_kind kind,
		       const struct listing *listing, const struct listing_row *row,
		       struct hc_error *error);

/* False at the cgroup tree. */
bool screen_stack_leave(struct screen_stack *screens);

/*
 * Narrows `selection` to the cgroup and process that were entered, whose names it borrows. Returns
 * a number that changes whenever they do.
 */
uint64_t screen_stack_select(const struct screen_stack *screens, struct selection *selection);

void screen_stack_free(struct screen_stack *screens);
