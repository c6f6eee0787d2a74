/* One kind of meter at a monitoring: opened when the rules ask for it, with the monitors they want.
 */
#pragma once

#include "monitor/tree.h"
#include "readings/monitoring.h"

/* A process that a rule names. */
struct meter_slot_task {
	pid_t pid;
	int handle; /* a pidfd */
	bool is_monitored;
};

/* The monitoring fills in the first four fields, which are borrowed, and zeroes the rest. */
struct meter_slot {
	enum meter_kind kind;
	const struct monitoring_options *options;
	struct hierarchy *hierarchy;
	const monitor_rules *rules;

	struct meter *meter;    /* or NULL */
	struct buffer settings; /* that it was opened with */
	struct meter *next;     /* between the two halves of a change of rules */
	bool failed;            /* the rules want a meter, and it could not be opened */
	bool is_absent;         /* and that is because the host has nothing for it to read */
	ARRAY(struct meter_slot_task) tasks;
	uint64_t refused;        /* cgroups that lack the monitor that they should have */
	uint64_t reported;       /* how many of those have been counted as a loss */
	struct hc_error refusal; /* why the last one does */
};

/*
 * The halves of a change of rules. The reading that the monitoring takes between them is the last
 * of a meter that is replaced.
 */
int meter_slot_prepare(struct meter_slot *slot, const monitor_rules *rules, struct hc_error *error);
int meter_slot_commit(struct meter_slot *slot, struct hc_error *error);

/* Starts or stops a cgroup's monitor, as the rules have it. */
void meter_slot_offer(struct meter_slot *slot, struct cgroup_node *cgroup);

/* Readable when meter_slot_attend() has work; or -1. */
int meter_slot_descriptor(const struct meter_slot *slot);
void meter_slot_attend(struct meter_slot *slot);

/* Then tries again to start the monitors that were refused. */
void meter_slot_read(struct meter_slot *slot, struct readings_writer *writer);

/* Tries again to open a meter that failed. Call it just after a reading. */
void meter_slot_retry(struct meter_slot *slot, bool roll_call);

void meter_slot_close(struct meter_slot *slot);
