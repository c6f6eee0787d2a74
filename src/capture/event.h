/* One event of a list. Its rings hold references too, since decoding their records needs it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <hindcast/events.h>

#include "base/array.h"
#include "base/error.h"
#include "host/pmu.h"

/* The event on one CPU, for one thread or for all. */
struct event_descriptor {
	int descriptor;
	size_t cpu_index;
	pid_t tid;   /* -1 for all */
	uint64_t id; /* marks its records */
};

/* What an event's terms and modifiers have settled. Options for a whole list leave these alone. */
enum event_fixed {
	FIXED_RATE = 1 << 0,
	FIXED_CALL_GRAPH = 1 << 1,
	FIXED_STACK_SIZE = 1 << 2,
	FIXED_MAX_STACK = 1 << 3,
	FIXED_BRANCHES = 1 << 4,
	FIXED_TIME = 1 << 5,
	FIXED_INHERIT = 1 << 6,
	FIXED_OVERWRITE = 1 << 7,
	FIXED_LEVELS = 1 << 8, /* user, kernel and hypervisor */
	FIXED_GUEST = 1 << 9,
	FIXED_NAME = 1 << 10,
};

#define HIGHEST_PRECISION 3U

struct hc_event {
	union {
		struct perf_event_attr attr;
		char room[256]; /* for callers whose kernel headers are newer than ours */
	};
	char *name;
	char *filter;            /* or NULL */
	char *cgroup;            /* in place of the target's, or NULL */
	char *probed;            /* a probe's file or kernel function, for `config1` to point to */
	struct hc_event *leader; /* of its group: itself, or an earlier event of the list */
	unsigned fixed;          /* a set of enum event_fixed */
	bool any_precision;      /* opening may lower `precise_ip` */
	bool weak_group;         /* of a leader: its group may be split, see adapt.h */
	struct pmu_cpus cpus;
	struct pmu_scale scale; /* of its counts; a sample's period is never scaled */
	ARRAY(struct event_descriptor) descriptors;
	unsigned references;
};

struct hc_event *event_new(const struct perf_event_attr *attr, const char *name,
			   struct hc_error *error);
struct hc_event *event_ref(struct hc_event *event);
void event_unref(struct hc_event *event);

/* The values may include the old name. */
int event_rename(struct hc_event *event, struct hc_error *error, const char *format, ...) PRINTF(3);

/* Closes its descriptors. Disable it first. */
void event_close(struct hc_event *event);

int event_set_enabled(struct hc_event *event, bool enabled, struct hc_error *error);

/* The same two, on one CPU of its list. */
void event_close_on(struct hc_event *event, size_t cpu_index);
int event_set_enabled_on(struct hc_event *event, size_t cpu_index, bool enabled,
			 struct hc_error *error);

/* The name that perf gives a hardware or software event, or NULL. */
const char *event_standard_name(const struct perf_event_attr *attr);

/* How many records one of its descriptors has failed to write; 0 if the kernel does not say. */
uint64_t event_read_dropped(const struct hc_event *event, int descriptor, uint64_t id);

/* Whether its periods are nanoseconds. */
bool event_is_clock(const struct perf_event_attr *attr);
