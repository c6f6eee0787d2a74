/* Cuts what an analysis is given into intervals of time, for an answer after each. */
#pragma once

#include "scan/scan.h"

/* Its user fills in the first group, and zeroes the rest. */
struct intervals {
	int64_t length_ns;
	selected_visitor *visit; /* gets a chunk once for each interval that it reaches into */
	/* Hears that an interval is complete. Borrows `part`, which has its range and losses. */
	int (*finish)(struct coverage *part, void *context, struct hc_error *error);
	void *context;
	const struct selection *selection;
	struct coverage *coverage; /* of the scan. Each loss leaves it for one interval */
	bool has_off_cpu; /* those samples come in no order of time, so all intervals end last */

	struct steps steps;   /* of no length until it has begun */
	int64_t since;        /* of the interval at hand */
	struct coverage part; /* what was recorded of it so far */
	ARRAY(struct coverage) held_parts;
	struct spool held_chunks;
};

/* The first interval begins with the range, and those in which nothing was recorded are skipped. */
int intervals_add(struct intervals *intervals, const struct selected *selected,
		  struct hc_error *error);
int intervals_finish(struct intervals *intervals, struct hc_error *error);
void intervals_free(struct intervals *intervals);

/* Refuses a stretch with too many intervals to walk. A few bytes can claim decades. */
int intervals_check_count(int64_t stretch_ns, int64_t length_ns, struct hc_error *error);
