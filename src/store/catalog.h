/* The segments in a store's directory. Their names are the store's only index. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "chunk/extent.h"
#include "store/resolution.h"

struct segment {
	uint64_t sequence;
	uint64_t last; /* the last sequence that it covers: its own, but for an hour's sums */
	enum resolution resolution;
	bool sealed;
	struct extent extent; /* only a sealed segment's name tells it */
	uint64_t size;        /* not filled in by catalog_read() */
};

struct segment_name {
	char text[160];
};

typedef ARRAY(struct segment) catalog;

struct segment_name segment_name(const struct segment *segment);

/* Into the order written, with sums just before what they sum. */
void catalog_sort(catalog *segments);

/* Lists each file once and in that order, even while one is being sealed. */
int catalog_read(catalog *segments, int directory, const char *path, struct hc_error *error);

/* Opens the segment for reading, never through a link. -1 with errno set on failure. */
int segment_open(const struct segment *segment, int directory);

/* The size of its file; 0 if it has gone. */
uint64_t segment_measure(const struct segment *segment, int directory);
