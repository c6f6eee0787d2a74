/*
 * Two profiles with the same keys, joined row by row. They are compared by rate, a period for each
 * second recorded, so that neither the length of a range nor a gap in it counts as a change.
 */
#pragma once

#include "analysis/profile/profile.h"

/* One row, or one whole event, on both sides. */
struct difference {
	uint32_t event; /* an index in `events` */
	/* Where its names are: in the subject, or in the baseline if it is gone. */
	const struct profile *profile;
	const struct profile_row *row; /* NULL for a whole event */
	const struct profile_event *kind;
	struct weight after;
	struct weight before;
	double rate_after;
	double rate_before;
};

/* Fill in `keys` and `mode` of the subject. The keys must not include time. */
struct comparison {
	struct profile subject;
	struct profile baseline;
	ARRAY(struct difference) events;
	ARRAY(struct difference) rows; /* by event, then the greatest change first, up or down */
};

#define AUTO_COMPARISON CLEANUP(comparison_free)

/* Frees what it held, and adds its two profiles to these scans, which may be one. */
void comparison_scan(struct scan *scan, struct comparison *comparison,
		     const struct selection *selection, struct scan *baseline_scan,
		     const struct selection *baseline);

/* Once both have run. Both ranges must have been recorded, at least in part. */
int comparison_join(struct comparison *comparison, struct hc_error *error);

void comparison_free(struct comparison *comparison);

static inline double difference_change(const struct difference *difference)
{
	return difference->rate_after - difference->rate_before;
}
