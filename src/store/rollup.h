/* Writing the files of sums: one by the minute for each segment, and one for each hour of them. */
#pragma once

#include "store/retention.h"

/* The last sequence summed at each resolution. A zeroed one learns that from the files. */
struct rollup {
	uint64_t done[RESOLUTION_COUNT];
};

/*
 * Writes the sums that are due. Those that the disk has no room for are passed over, and their
 * samples remain; only a failure to remove a file is an error.
 */
int rollup_catch_up(struct rollup *rollup, struct store_files *files, struct hc_error *error);
