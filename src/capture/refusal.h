/* What the errors of perf_event_open mean. */
#pragma once

#include "capture/event.h"

/* Where one descriptor is opened. */
struct place {
	size_t cpu_index;
	int cpu;
	pid_t tid;  /* or -1 */
	int cgroup; /* a directory, or -1 */
};

/* Fills in `error` for the errno value `code`, and returns -1. */
int explain_refusal(const struct hc_event *event, const struct place *place, int code,
		    struct hc_error *error);
