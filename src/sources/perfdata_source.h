/* perf.data as a source. Each read replays the file. */
#pragma once

#include "base/progress.h"
#include "scan/source.h"

/* Borrows `file`, which may be a directory or a pipe, for the call. */
struct source *perfdata_source_open(int file, const char *name,
				    struct progress_listener *progress_listener,
				    struct hc_error *error);
