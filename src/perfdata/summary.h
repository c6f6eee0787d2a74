/* What opening a perf.data finds out about the whole of it. */
#pragma once

#include <stdint.h>

struct perfdata_summary {
	/* Of the records that have a time, on the file's clock; both 0 if none has. */
	uint64_t first_time;
	uint64_t last_time;
	int64_t modified;   /* the wall-clock time of its last write */
	uint64_t malformed; /* records that belong to no event, or have an absurd time */
	const char *damage; /* why some of it is missing, like "is cut short"; or NULL */
};
