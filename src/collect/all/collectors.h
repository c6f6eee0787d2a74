/* The collectors of one thread, run together. Each call is that of collector.h, for them all. */
#pragma once

#include "collect/collector.h"

enum {
	MOST_COLLECTORS = 16
};

/* Its user fills in `settings`, zeroes the rest, and then does not move it. */
struct collectors {
	struct collector_settings settings;
	struct collector {
		const struct collector_type *type;
		void *self; /* NULL if it could not start */
	} items[MOST_COLLECTORS];
	size_t count;
};

/* Opens those that the settings want. One that cannot start is told of, and counted as a loss. */
void collectors_open(struct collectors *collectors, enum collector_thread thread);

/* Leaves it with none, so that further calls do nothing. */
void collectors_close(struct collectors *collectors);

void collectors_collect(struct collectors *collectors, struct readings_writer *period);
void collectors_poll(struct collectors *collectors);
bool collectors_are_waiting(const struct collectors *collectors);

/* -1 if it has none just now. */
int collector_descriptor(const struct collector *collector);

/* Each goes on after a failure, and gives the last error. */
int collectors_prepare(struct collectors *collectors, const monitor_rules *rules,
		       struct hc_error *error);
int collectors_reconfigure(struct collectors *collectors, struct hc_error *error);

void collectors_notice_cgroup(struct collectors *collectors, struct cgroup_node *cgroup,
			      enum cgroup_change change);
