/* The inside of an open store. */
#pragma once

#include "store/catalog.h"
#include "store/segment_reader.h"

/*
 * One segment. A file with no sealed name is held open, so sealing cannot take it from under us. So
 * are the first few others to be read, which a search or a further request returns to.
 */
struct part {
	struct segment segment;
	int file; /* or -1 */
};

/* A block of sums in a file whose name does not say so, such as a snapshot. */
struct summed_block {
	struct store_span span;
	enum resolution resolution;
};

typedef ARRAY(struct store_span) span_list;

struct store {
	char *path;
	int directory; /* -1 for a single file */
	ARRAY(struct part) parts;
	span_list spans;
	span_list spans_before;
	ARRAY(struct summed_block) summed;
	unsigned held_count; /* of sealed parts that are held open */
	bool ignores_sums;
};

/* A part being read. */
struct cursor {
	struct segment_reader reader;
	int file;
	char *name;
};

#define CURSOR(name) CLEANUP(cursor_close) struct cursor name = { .file = -1 }

/* Returns 1, or 0 if the segment has gone since it was listed. */
int cursor_open(struct cursor *cursor, struct store *store, struct part *part,
		struct hc_error *error);
void cursor_close(struct cursor *cursor);
