/* What exists already when a recording begins, as the records that would have told of it. */
#pragma once

#include "base/error.h"
#include "perfdata/synthesis.h"

enum existing_tasks_depth {
	EXISTING_TASKS_NAMES,
	EXISTING_TASKS_CODE, /* and executable mappings */
	EXISTING_TASKS_DATA, /* and all others */
};

/* Each takes the layout of the records from `stamp`. The last two read /proc, and may block. */

/* Where the kernel and its modules lie. Adds nothing if this user may not know. */
void synthesise_kernel(struct buffer *records, const struct stamp *stamp);

/* The threads of these processes, or of all if there are none. */
int synthesise_threads(struct buffer *records, const struct stamp *stamp,
		       enum existing_tasks_depth depth, const pid_t *processes, size_t count,
		       struct hc_error *error);

int synthesise_cgroups(struct buffer *records, const struct stamp *stamp, struct hc_error *error);
