/* Finds the pairs of samples that a pairing describes, in one pass and in bounded memory. */
#pragma once

#include "analysis/latency/pairing.h"
#include "scan/scan.h"

/* Past this many beginnings without an end, the oldest are dropped and counted. */
enum {
	MOST_OPEN_PAIRS = 1 << 17
};

struct pair_end {
	const struct chunk *chunk;
	const struct chunk_sample *sample;
};

struct pair {
	struct pair_end from;
	struct pair_end to;
	/* Whose latency it is, in the chunk of `from`: the task that its key names, or else its
	 * own. */
	uint32_t thread;
	int64_t length_ns;
};

struct pairs {
	const struct pairing *pairing;
	/* Borrows `pair` for the call. Returns 0 to go on, or -1 with `error` set. */
	int (*visit)(const struct pair *pair, void *context, struct hc_error *error);
	int (*pause)(void *context, struct hc_error *error); /* after each chunk; may be NULL */
	void *context;

	/* Beginnings that no end followed: another took their place, or the range was over. */
	uint64_t unfinished;
	bool saw_beginning;
	bool saw_end;
};

/*
 * Visits, as they end, the pairs whose thread is selected. One that spans a loss may have lost its
 * true end, so it is counted in `coverage` as "discarded-pairs" instead.
 */
void pairs_scan(struct scan *scan, struct pairs *pairs, const struct selection *selection,
		struct coverage *coverage);
