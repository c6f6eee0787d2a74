/* What the errors of perf_event_open mean. */
#pragma once

#include "capture/event.h"

/* Fills in `error` for the errno value `code`, and returns -1. `tid` is -1 for all threads. */
int explain_refusal(const struct hc_event *event, int cpu, pid_t tid, int code,
		    struct hc_error *error);
