/* A line on standard error that shows how far a long read has come, and is erased when it ends. */
#pragma once

#include "scan/source.h"

struct progress_line {
	uint64_t next_time;
	bool shown;
};

/* It stays silent for a moment from now. */
struct progress_line progress_line_make(void);

/* source_open(), with progress while perf.data is indexed. */
struct source *progress_open(struct progress_line *line, const char *path, struct hc_error *error);

/* For a scan. It does nothing unless standard error is a terminal. */
struct read_progress progress_of_reading(struct progress_line *line);
