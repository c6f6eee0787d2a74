/* The lengths of pairs, added up by keys. */
#pragma once

#include "analysis/latency/pairs.h"
#include "scan/keys.h"

enum {
	LATENCY_OCTAVES = 64 /* the first holds 0 and 1 ns, and octave N from 2^N up to 2^(N+1) */
};

struct latency_row {
	int64_t values[MOST_KEYS]; /* as a profile's */
	/* Not part of the key. */
	uint64_t count;
	uint64_t total_ns;
	int64_t min_ns;
	int64_t max_ns;
	int64_t p50_ns; /* these two are within 0.4% */
	int64_t p99_ns;
	uint32_t first_bucket;
	uint32_t bucket_count;
};

struct latency_bucket {
	uint32_t row;
	uint32_t index;
	/* Not part of the key. */
	uint64_t count;
};

/* Its user fills in the first fields and zeroes the rest. */
struct latency {
	struct keys keys;
	struct pairs pairs;     /* its `visit` hears of the outliers only */
	int64_t slower_than_ns; /* 0 for no outliers */

	struct coverage coverage;
	struct latency_row all;
	ROW_SET(struct latency_row) rows; /* by time, then the longest total first */
	ROW_SET(struct latency_bucket) buckets;
	struct string_pool strings;
};

#define AUTO_LATENCY CLEANUP(latency_free)

void latency_scan(struct scan *scan, struct latency *latency, const struct selection *selection);

void latency_free(struct latency *latency);

/* How many of a row's pairs, or of `all`, fall in each octave. */
void latency_histogram(const struct latency *latency, const struct latency_row *row,
		       uint64_t counts[LATENCY_OCTAVES]);
