/* The events of a live recording: what their samples carry, and where they are opened. */
#pragma once

#include <hindcast/stream.h>

#include "host/cgroupfs.h"
#include "live/live_options.h"

/* Not yet open; or NULL. Forks, so call it before starting any thread. */
struct hc_events *live_events_make(const struct live_options *options, struct hc_error *error);

/* The decoder of the chosen fields, or NULL. Forks too. */
struct fields *live_events_fields(const struct hc_events *events, const struct field_choice *choice,
				  struct hc_error *error);

/* Opens and maps them, disabled. `anchor` holds `cgroup`, and `command` is that process's id. */
int live_events_open(struct hc_events *events, const struct live_options *options,
		     const char *anchor, pid_t command, struct hc_error *error);
