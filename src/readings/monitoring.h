/*
 * All that is measured of cgroups, behind one handle: it follows the hierarchy, keeps the monitors
 * that the rules ask for, and takes readings of the meters and the cgroup files. Every call may
 * block, and only one thread may use it at a time.
 */
#pragma once

#include "chunk/chunk.h"
#include "monitor/rules.h"

struct station;

/* Its strings are borrowed. */
struct station_options {
	const char *scope;   /* the cgroups whose files are read; NULL for none */
	const char *resctrl; /* where it is mounted; NULL for the usual place */
	bool shares_work;    /* among services, as cgroup_quota.h says. It needs a scope */
	/* Hears of what an operator should know but does not stop the readings. */
	void (*notify)(const char *message, void *context);
	void *context;
};

struct station *station_open(const struct station_options *options, struct hc_error *error);
void station_close(struct station *station);

/*
 * Takes a reading into `chunk` under the old rules, if there were any, and puts a copy of the new
 * ones in force. A monitor that both want carries on. After a failure, all that can work does.
 */
int station_set_rules(struct station *station, const monitor_rules *rules, struct chunk *chunk,
		      struct hc_error *error);

/*
 * Attends to cgroups as they come and go, until `descriptor` is readable (true) or the monotonic
 * clock reaches `deadline` (false). UINT64_MAX is never.
 */
bool station_wait(struct station *station, int descriptor, uint64_t deadline);

/* Says that the cgroup with this id has run since the last reading, to have its files read. */
void station_hint(struct station *station, uint32_t hierarchy, uint64_t id);

/* Has the next readings list every series, so that they can be read without those before. */
void station_call_roll(struct station *station);

/* Adds the readings since the last ones to `chunk`, by its `clock_offset`, and sets its `until`. */
void station_read(struct station *station, struct chunk *chunk);

/* The monotonic time from which the next readings count. */
uint64_t station_time(const struct station *station);
