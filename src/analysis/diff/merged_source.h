/* A source in which the functions that cannot be matched between two builds have one name. */
#pragma once

#include "analysis/diff/build_changes.h"

#define NAMELESS_FUNCTIONS " (functions without names)"
#define ALL_FUNCTIONS " (all functions)"

/* Puts such a source in the place of `*source`, which it then owns. Borrows `changes`. */
int merged_source_wrap(struct source **source, const struct build_changes *changes,
		       struct hc_error *error);
