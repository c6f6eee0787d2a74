/* The part of an explanation that comes from recorded waits. For explanation.c. */
#pragma once

#include "query/explanation.h"

#define NAME_UNKNOWN ROW_NONE

/* In `stacks`, each frame is one of these, its name and a NUL. */
enum {
	FRAME_IN_KERNEL = 'k',
	FRAME_IN_USER = 'u',
};

/* Fills in all but `basis` and `before`. */
int explanation_add_waits(struct explanation *explanation, struct source *source,
			  const struct selection *selection, struct hc_error *error);
