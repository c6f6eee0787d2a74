/* Moves what forward rings hold to a file, in bulk. Of each record only the header is looked at. */
#pragma once

#include "base/worker.h"
#include "perfrecord/drain_threads.h"
#include "perfrecord/record_target.h"

/* Its user fills in the first fields, all borrowed, and zeroes the rest. */
struct forward_rings {
	const struct record_options *options;
	const struct record_target *target;
	struct hc_events *side_band;
	struct record_file *file;

	struct drain_threads *drain;
	struct worker *worker;  /* reads /proc */
	struct buffer *opening; /* of the next file, while that is being gathered */
	uint64_t lost;          /* in all files so far */
};

void forward_rings_free(struct forward_rings *forward);

/* Opens the first file with what /proc says. Call it once the side band is on, before sampling. */
int forward_rings_begin(struct forward_rings *forward, struct hc_error *error);

/* Empties the rings, but for those that hold less than `least` bytes. */
int forward_rings_drain(struct forward_rings *forward, uint64_t least, struct hc_error *error);

/*
 * Gives the file its last records. If another will follow, `opening` gets the records that it must
 * begin with; reading /proc for those does not keep the rings waiting.
 */
int forward_rings_cut(struct forward_rings *forward, struct buffer *opening,
		      struct hc_error *error);
