/*
 * Reading a store: a directory of segments, or one segment. It needs no daemon and takes no lock,
 * and is safe beside a writer. docs/internals/store.md has the format.
 */
#pragma once

#include <limits.h>

#include "base/error.h"
#include "chunk/chunk.h"
#include "chunk/extent.h"
#include "store/resolution.h"

/* The store's directory under a base. */
#define STORE_DIRECTORY "history"
#define STORE_PATH_SIZE (PATH_MAX + sizeof(STORE_DIRECTORY))

struct store;
struct store_limits;

/* The path of a base's store, which need not exist. A link that could lead astray is refused. */
int store_locate(const char *base, char path[STORE_PATH_SIZE], struct hc_error *error);

/* Whether a file that begins with these bytes is a segment. */
bool store_recognises(const void *start, size_t size);

struct store *store_open(const char *path, struct hc_error *error);
void store_close(struct store *store);

/* The same, without the time of which only sums remain. */
struct store *store_open_samples(const char *path, struct hc_error *error);

/* The path that it was opened by. */
const char *store_path(const struct store *store);

/* What the store covered when it was opened, oldest first. Between two spans lies a gap. */
const struct store_span *store_spans(const struct store *store, size_t *count);

/* The same for the period before, which a snapshot may carry. */
const struct store_span *store_spans_before(const struct store *store, size_t *count);

/* The end of what was written last, or 0. Spans lie beyond it once the clock has been set back. */
int64_t store_newest(const struct store *store);

/* Where the oldest segment that still has samples begins, or 0. */
int64_t store_oldest_sample(const struct store *store);

/* The time after store_newest() that a full disk has kept out of it. Zeros if there is none. */
struct store_span store_outage(const struct store *store);

/* Its size on disk, in bytes. */
uint64_t store_size(const struct store *store);

/* How far back each resolution will go under these limits, at its growth so far; 0 if unknown. */
void store_project(const struct store *store, const struct store_limits *limits,
		   int64_t reach_ns[RESOLUTION_COUNT]);

/* The finest that remains of an instant. RESOLUTION_SAMPLES if it was not recorded. */
enum resolution store_finest_resolution(const struct store *store, int64_t time);

/* The blocks that may hold something from `since` up to `until`. */
struct store_range {
	int64_t since;
	int64_t until;
	bool from_checkpoint; /* and those from the checkpoint before, to learn of idle tasks */
	int64_t read_from;    /* if not 0, none that begins at or after this */
	/* Sums up to this resolution will do, for the segments that lie wholly within the span. */
	enum resolution coarsest;
	struct store_span sums_within;
};

struct store_request {
	const struct store_range *ranges;
	size_t count;
	uint64_t skipped_tables; /* as for payload_decode() */
	bool with_before;        /* also all the chunks that have CHUNK_BEFORE */
};

#define STORE_REQUEST(...) \
	(&(struct store_request){ &(struct store_range){ __VA_ARGS__ }, .count = 1 })

/*
 * Visits the chunks of any of the ranges, each once and in the order written.
 * A damaged block is visited as a chunk that holds only a loss of the kind "damaged-blocks", and
 * a segment that retention has removed since store_open() as one of the kind "expired-segments".
 * Sums that were not allowed, but are all that is left, have a loss "only-sums".
 */
int store_read(struct store *store, const struct store_request *request, chunk_visitor *visit,
	       void *context, struct hc_error *error);
