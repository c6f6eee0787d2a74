/* One kind of meter at a station: opened when the rules ask for it, with the monitors they want. */
#pragma once

#include "monitor/tree.h"
#include "readings/monitoring.h"

/* A process that a rule names. */
struct post_task {
	pid_t pid;
	int handle; /* a pidfd */
	bool is_monitored;
};

/* The station fills in the first four fields, which are borrowed, and zeroes the rest. */
struct post {
	enum meter_kind kind;
	const struct station_options *options;
	struct hierarchy *hierarchy;
	const monitor_rules *rules;

	struct meter *meter;    /* or NULL */
	struct buffer settings; /* that it was opened with */
	struct meter *next;     /* between the two halves of a change of rules */
	bool failed;            /* the rules want a meter, and it could not be opened */
	bool is_absent;         /* and that is because the host has nothing for it to read */
	ARRAY(struct post_task) tasks;
	uint64_t refused;        /* cgroups that lack the monitor that they should have */
	uint64_t reported;       /* how many of those have been counted as a loss */
	struct hc_error refusal; /* why the last one does */
};

/*
 * The halves of a change of rules. The reading that the station takes between them is the last of
 * a meter that is replaced.
 */
int post_prepare(struct post *post, const monitor_rules *rules, struct hc_error *error);
int post_commit(struct post *post, struct hc_error *error);

/* Starts or stops a cgroup's monitor, as the rules have it. */
void post_offer(struct post *post, struct cgroup_node *cgroup);

/* Readable when post_attend() has work; or -1. */
int post_descriptor(const struct post *post);
void post_attend(struct post *post);

/* Then tries again to start the monitors that were refused. */
void post_read(struct post *post, struct ledger *ledger);

/* Tries again to open a meter that failed. Call it just after a reading. */
void post_retry(struct post *post, bool roll_call);

void post_close(struct post *post);
