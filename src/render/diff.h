/* A comparison as `hindcast diff` shows it. A `limit` or a `width` of 0 is none. */
#pragma once

#include <stdio.h>

#include "query/comparison.h"

/* For each event, a table of its `limit` greatest changes. */
int diff_print(const struct comparison *comparison, uint64_t limit, size_t width, FILE *stream,
	       struct hc_error *error);

int diff_print_json(const struct comparison *comparison, uint64_t limit, FILE *stream,
		    struct hc_error *error);
