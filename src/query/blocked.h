/*
 * The time for which selected threads were blocked, fitted to a range. It joins the rows of each
 * span, which may lie days apart, and ends those that the recording did not see end.
 */
#pragma once

#include "base/map.h"
#include "query/importer.h"
#include "query/wait_periods.h"

/* One span, or the waits of one sum. */
struct blocked {
	/* Rows of the walk's `names`. */
	uint32_t thread;
	uint32_t stack;
	uint32_t waker;
	uint32_t flags;
	/* `ns` is spread evenly over this part of the range. */
	int64_t since;
	int64_t until;
	int64_t ns;
	uint64_t count;
	/* The longest of them, whole. */
	int64_t longest_start;
	int64_t longest_ns;
	bool is_span;
	bool ongoing;
	bool brief; /* a span that stayed under the threshold */
};

/* Its user fills in the first three fields and zeroes the rest. */
struct blocked_walk {
	/* Both return 0 to go on, or -1 with `error` set. The second may be NULL. */
	int (*visit)(const struct blocked *blocked, void *context, struct hc_error *error);
	selected_visitor *visit_chunk; /* after `watch` and `importer` have taken it in */
	void *context;

	struct wait_watch watch;
	int64_t threshold_ns; /* the latest that held in the range */
	struct chunk *names;
	struct importer importer;
	struct map open_spans; /* by tid */
};

#define AUTO_BLOCKED_WALK CLEANUP(blocked_walk_free)

/* The caller frees `coverage` and the walk, even after a failure. */
int blocked_walk(struct blocked_walk *walk, struct source *source,
		 const struct selection *selection, struct coverage *coverage,
		 struct hc_error *error);
void blocked_walk_free(struct blocked_walk *walk);
