/* A sorted profile of leaves or children, for people and for programs. A limit of 0 is none. */
#pragma once

#include <stdio.h>

#include "analysis/profile/profile.h"
#include "render/json.h"
#include "render/text_table.h"

/* A table for each event, of at most `limit` rows and, unless that is 0, `width` columns. */
int report_print(const struct profile *profile, uint64_t limit, size_t width, FILE *stream,
		 struct hc_error *error);

int report_print_json(const struct profile *profile, uint64_t limit, FILE *stream,
		      struct hc_error *error);

/* The keys of a row as `report` shows them, for other answers that are grouped by keys. */
void report_put_keys(struct text_table *table, const struct profile *profile,
		     const struct profile_row *row);
void report_put_keys_json(struct json *json, const struct profile *profile,
			  const struct profile_row *row);
