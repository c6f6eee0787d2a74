/* A scan with a pause after each interval of time. Only off-cpu takes more than one pass. */
#pragma once

#include "scan/scan.h"

struct intervals {
	int64_t length_ns;
	selected_visitor *visit; /* gets a chunk once for each interval that it reaches into */
	/* Hears that an interval is complete. Borrows `part`, which has its range and losses. */
	int (*finish)(struct coverage *part, void *context, struct hc_error *error);
	void *context;
};

/*
 * As scan(). The first interval begins with the range, and those in which nothing was recorded are
 * skipped. Each loss goes to one interval only, and leaves `coverage` then.
 */
int scan_intervals(struct source *source, const struct selection *selection,
		   const struct intervals *intervals, struct coverage *coverage,
		   struct hc_error *error);

/* Refuses a stretch with too many intervals to walk. A few bytes can claim decades. */
int intervals_check_count(int64_t stretch_ns, int64_t length_ns, struct hc_error *error);

/* The same for all that was recorded in the selection's range. */
int intervals_check_range(const struct source *source, const struct selection *selection,
			  int64_t length_ns, struct hc_error *error);
