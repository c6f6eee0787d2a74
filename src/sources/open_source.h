/* Opens a file or directory as the kind of source that its content shows it to be. */
#pragma once

#include "base/progress.h"
#include "scan/source.h"

/* "-" is standard input. Borrows `path`. `progress_listener` is for perfdata_open(). */
struct source *source_open(const char *path, struct progress_listener *progress_listener,
			   struct hc_error *error);
