/*
 * All that is measured of cgroups, behind one handle: it follows the hierarchy, and runs the
 * collectors that are ON_READINGS_THREAD. Every call may block, and only one thread may use it at a
 * time.
 */
#pragma once

#include "chunk/chunk.h"
#include "monitor/rules.h"

struct monitoring;

/* Its strings are borrowed. */
struct monitoring_options {
	const char *scope;   /* the cgroups whose files are read; NULL for none */
	const char *resctrl; /* where it is mounted; NULL for the usual place */
	bool shares_work;    /* among services, as cgroup_quota.h says. It needs a scope */
	/* Hears of what an operator should know but does not stop the readings. */
	void (*notify)(const char *message, void *context);
	void *context;
};

struct monitoring *monitoring_open(const struct monitoring_options *options,
				   struct hc_error *error);
void monitoring_close(struct monitoring *monitoring);

/*
 * Takes a reading into `chunk` under the old rules, if there were any, and puts a copy of the new
 * ones in force. A monitor that both want carries on. After a failure, all that can work does.
 */
int monitoring_set_rules(struct monitoring *monitoring, const monitor_rules *rules,
			 struct chunk *chunk, struct hc_error *error);

/*
 * Attends to cgroups as they come and go, until `descriptor` is readable (true) or the monotonic
 * clock reaches `deadline` (false). UINT64_MAX is never.
 */
bool monitoring_wait(struct monitoring *monitoring, int descriptor, uint64_t deadline);

/* Says that the cgroup with this id has run since the last reading, to have its files read. */
void monitoring_hint(struct monitoring *monitoring, uint32_t hierarchy, uint64_t id);

/* Has the next readings list every series, so that they can be read without those before. */
void monitoring_plan_full_reading(struct monitoring *monitoring);

/* Adds the readings since the last ones to `chunk`, by its `clock_offset`, and sets its `until`. */
void monitoring_read(struct monitoring *monitoring, struct chunk *chunk);

/* The monotonic time from which the next readings count. */
uint64_t monitoring_time(const struct monitoring *monitoring);
