/* The waits that were going on when a snapshot begins. */
#pragma once

#include "scan/scan.h"

/* Sets `*opening` to a new chunk with the spans that were open when the range began. */
void waits_scan_opening(struct scan *scan, struct chunk **opening,
			const struct selection *selection);

/* Adds them to `copy`, the first chunk, and may set its `failed`. */
void waits_copy_opening(struct chunk *copy, const struct chunk *opening);
