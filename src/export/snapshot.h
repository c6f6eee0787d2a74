/* A selection saved as one segment, which gives the answers that its source gave. */
#pragma once

#include "scan/scan.h"

struct snapshot {
	struct coverage coverage;
	uint64_t samples;
	uint64_t threads;
};

#define AUTO_SNAPSHOT CLEANUP(snapshot_free)

/*
 * Writes the selected samples and threads, their names and the range's losses, and nothing else;
 * and ahead of them, for `why`, the same without samples for the period before.
 * A sum that the range cuts through is taken whole. `file` may be a pipe, and `name` is for
 * messages. Fills in a zeroed `snapshot`.
 */
void snapshot_scan(struct scan *scan, struct snapshot *snapshot, const struct selection *selection,
		   int file, const char *name);

void snapshot_free(struct snapshot *snapshot);
