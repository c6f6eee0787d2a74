/* Latencies: the outliers as they are found, and then the histogram and the rows. */
#pragma once

#include "analysis/latency/latency.h"
#include "render/json.h"

/* Its user fills in the first fields and zeroes the rest. */
struct latency_printer {
	const struct latency *latency;
	FILE *stream;
	bool as_json;
	uint64_t limit; /* of rows; 0 for all */
	size_t width;   /* 0 for any */

	bool has_begun;
	struct json json;
};

/* A visitor of pairs, whose context is the printer. */
int latency_print_outlier(const struct pair *pair, void *context, struct hc_error *error);

int latency_print(struct latency_printer *printer, struct hc_error *error);
