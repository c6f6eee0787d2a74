/*
 * One pass over a source, which feeds any number of analyses. Each analysis has a function that
 * adds it to a scan, and says where its result goes:
 *
 *	struct scan scan = { .source = source };
 *
 *	profile_scan(&scan, &profile, &selection);
 *	tally_scan(&scan, &tally, &selection);
 *	if (scan_run(&scan, error) < 0)
 *
 * Their selections and ranges may differ. Free the results even after a failure.
 */
#pragma once

#include "scan/coverage.h"
#include "scan/spool.h"

struct scan_entry;

/* A kind of analysis. Any of its functions may be NULL. */
struct analysis {
	size_t size; /* of the state */

	/* Fills in the entry's want, which has only its range so far. Its coverage has begun. */
	int (*want)(struct scan_entry *entry, const struct source *source, struct hc_error *error);

	/*
	 * Takes a chunk. A passive analysis, or one of readings alone, gets no selected rows.
	 * Without this it is passive, and only joins the results of others.
	 */
	selected_visitor *add;

	/*
	 * Takes in an instance that was given the stretch of chunks after its own. An analysis in
	 * which a row's meaning depends on all before it has none: its partial state is then the
	 * later stretch's decoded chunks, which the scan keeps and passes to `add` when it merges.
	 */
	int (*merge)(void *state, void *later, struct hc_error *error);

	/* Completes the result. Those that were added later have finished, so it may use theirs. */
	int (*finish)(void *state, struct hc_error *error);
	void (*free)(void *state);
};

/* An analysis within a scan. */
struct scan_entry {
	const struct analysis *analysis;
	void *state;
	struct want want;
	struct selection selection;
	struct coverage *coverage;
	struct coverage own_coverage; /* if its result has none */
	row_flags flags;
	bool takes_more_sums; /* than some other analysis of the scan */
};

/* Its user fills in the first group, of which only `source` is needed, and zeroes the rest. */
struct scan {
	struct source *source;
	const struct field_choice *fields; /* these two go into the request */
	struct read_progress progress;
	bool follows; /* it is for a later stretch, and will be merged into another */

	ARRAY(struct scan_entry *) entries;
	struct spool unmerged;   /* for the analyses without `merge`, if it follows */
	struct hc_error failure; /* in adding an analysis; its code is 0 if there was none */
};

/*
 * Adds an analysis with copies of `selection` and `state`, and asks what it wants. The scan fills
 * in `coverage`, unless that is NULL. Returns its entry, which lives as long as the scan; or NULL,
 * and then the scan will fail.
 */
struct scan_entry *scan_add(struct scan *scan, const struct analysis *analysis,
			    const struct selection *selection, struct coverage *coverage,
			    const void *state);

/* Reads the source and finishes the analyses. Whatever comes of it, the scan has none left. */
int scan_run(struct scan *scan, struct hc_error *error);

/* Frees a scan that will not be run. */
void scan_cancel(struct scan *scan);

/*
 * For sharing the work: scans with the same analyses are each fed a stretch of the chunks, merged
 * in order of time, and the first finished. Merging and finishing free a scan as scan_run() does.
 */
chunk_visitor scan_feed;
int scan_merge(struct scan *scan, struct scan *later, struct hc_error *error);
int scan_finish(struct scan *scan, struct hc_error *error);

/* Gives one analysis a chunk that another has made for it. */
int scan_deliver(struct scan_entry *entry, const struct chunk *chunk, struct hc_error *error);

/* A `want` for an analysis that needs each sample of its range, and nothing more. */
int scan_want_samples(struct scan_entry *entry, const struct source *source,
		      struct hc_error *error);
