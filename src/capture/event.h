/* One event of a list. Its rings hold references too, since decoding their records needs it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <hindcast/events.h>

#include "base/array.h"
#include "base/error.h"

/* The event on one CPU, for one thread or for all. */
struct event_descriptor {
	int descriptor;
	size_t cpu_index;
	pid_t tid;   /* -1 for all */
	uint64_t id; /* marks its records */
};

struct hc_event {
	union {
		struct perf_event_attr attr;
		char room[256]; /* for callers whose kernel headers are newer than ours */
	};
	char *name;
	char *filter;            /* or NULL */
	char *cgroup;            /* in place of the target's, or NULL */
	struct hc_event *leader; /* of its group: itself, or an earlier event of the list */
	ARRAY(struct event_descriptor) descriptors;
	unsigned references;
};

struct hc_event *event_new(const struct perf_event_attr *attr, const char *name,
			   struct hc_error *error);
struct hc_event *event_ref(struct hc_event *event);
void event_unref(struct hc_event *event);

/* Stops the event and closes its descriptors. */
void event_close(struct hc_event *event);

int event_set_enabled(struct hc_event *event, bool enabled, struct hc_error *error);

/* Whether its periods are nanoseconds. */
bool event_is_clock(const struct perf_event_attr *attr);
