/* The file `output` of the daemon or of a session. What is older is in `output.1`. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/units.h"

#define LOG_FILE "output"
#define LOG_LIMIT MIB

struct log {
	int descriptor;
	int directory; /* borrowed; -1 for a log that is not a file of ours */
};

#define LOG_STANDARD_ERROR ((struct log){ STDERR_FILENO, -1 })

/* Opens `output` in `directory`, for appending. With `fresh`, the last one becomes `output.1`. */
int log_open(struct log *log, int directory, bool fresh, struct hc_error *error);

/* Writes one line, with the time before it. */
void log_printf(const struct log *log, const char *format, ...) PRINTF(2);

/* The same with an earlier wall time. */
void log_write(const struct log *log, int64_t time, const char *message);

/* Past LOG_LIMIT, moves that much of the end to `output.1` and empties the log. */
void log_trim(const struct log *log);

/* The last whole line that contains `part`, or NULL. It lies in `text`. */
const char *log_find_last(const struct log *log, const char *part, struct buffer *text);
