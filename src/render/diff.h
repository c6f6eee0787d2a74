/* A comparison as `hindcast diff` shows it. A `limit` or a `width` of 0 is none. */
#pragma once

#include <stdio.h>

#include "analysis/diff/build_changes.h"
#include "analysis/diff/comparison.h"

/* For each event, a table of its `limit` greatest changes. */
int diff_print(const struct comparison *comparison, const struct build_changes *changes,
	       uint64_t limit, size_t width, FILE *stream, struct hc_error *error);

/* A line for each thing that there is to say of the builds, after `prefix`. */
void diff_print_builds(const struct build_changes *changes, const char *prefix, FILE *stream);

int diff_print_json(const struct comparison *comparison, const struct build_changes *changes,
		    uint64_t limit, FILE *stream, struct hc_error *error);
