/* A meter as a collector: it is opened when the rules ask for it, with the monitors they want. */
#pragma once

#include "collect/collector.h"
#include "monitor/tree.h"

struct meter_type {
	enum meter_kind kind;
	const char *name;            /* of what a cgroup gets from it */
	enum loss_kind refused_loss; /* for cgroups that cannot have a monitor */
	enum loss_kind failed_loss;  /* while the meter cannot be opened */
	/* It is cheap to look for at each period, and ENOENT means that the host has none. */
	bool may_be_absent;
	/* `events` are those of all the rules. */
	struct meter *(*open)(const struct collector_settings *settings, const monitor_rules *rules,
			      const char *events, struct hc_error *error);
};

/* The functions of its collector_type. Opening fails only for lack of memory. */
void *meter_collector_open(const struct meter_type *type, const struct collector_settings *settings,
			   struct hc_error *error);
void meter_collector_collect(void *state, struct readings_writer *writer);
void meter_collector_close(void *state);
void meter_collector_poll(void *state);
int meter_collector_descriptor(const void *state);
int meter_collector_prepare(void *state, const monitor_rules *rules, struct hc_error *error);
int meter_collector_reconfigure(void *state, struct hc_error *error);
void meter_collector_notice_cgroup(void *self, struct cgroup_node *cgroup,
				   enum cgroup_change change);

#define METER_COLLECTOR_FIELDS                                                        \
	.thread = ON_READINGS_THREAD, .collect = meter_collector_collect,             \
	.close = meter_collector_close, .poll = meter_collector_poll,                 \
	.descriptor = meter_collector_descriptor, .prepare = meter_collector_prepare, \
	.reconfigure = meter_collector_reconfigure, .notice_cgroup = meter_collector_notice_cgroup
