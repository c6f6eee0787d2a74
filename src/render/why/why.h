/* A breakdown, for people and for programs. */
#pragma once

#include <stdio.h>

#include "analysis/waits/breakdown.h"

/* As a limit: as much as fits on one screen. */
#define WHY_ONE_SCREEN SIZE_MAX

/* Plain text in lines of at most `width` columns, with `limit` rows a table. 0 is no limit. */
int why_print(const struct breakdown *breakdown, size_t limit, size_t width, FILE *stream,
	      struct hc_error *error);

int why_print_json(const struct breakdown *breakdown, size_t limit, FILE *stream,
		   struct hc_error *error);

/* Why a range that was recorded has no waits, in sentences. NULL if it has them. */
const char *why_waits_are_missing(const struct breakdown *breakdown);
