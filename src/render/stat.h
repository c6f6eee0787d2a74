/* A tally, as `hindcast stat` shows it. */
#pragma once

#include <stdio.h>

#include "analysis/readings/tally.h"

/* Unless `every_measure`, the lesser ones of the cgroup files are left out. 0 is any width. */
int stat_print(const struct tally *tally, bool every_measure, size_t width, FILE *stream,
	       struct hc_error *error);

/* One object, on one line. */
int stat_print_json(const struct tally *tally, FILE *stream, struct hc_error *error);
