/* The list of sessions, in perf daemon's three formats. */
#pragma once

#include "daemon/supervisor.h"

/* With a `separator` other than NUL, one line of fields a session, whatever `verbose` says. */
void session_list_put(const struct supervisor *supervisor, bool verbose, char separator,
		      struct buffer *text);
