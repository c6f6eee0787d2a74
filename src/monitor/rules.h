/* What is to be monitored, as a [monitor-NAME] section or a `stat` command line says it. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/array.h"
#include "monitor/hierarchy.h"

#define ANY_DEPTH UINT_MAX

enum {
	RULE_TEXT_SIZE = 1024
};

enum meter_kind {
	METER_COUNTERS,
	METER_CACHE,
};

struct monitor_rule {
	char name[128];
	unsigned line;               /* in the config */
	char cgroup[RULE_TEXT_SIZE]; /* a path or glob; "" in a rule for a process */
	pid_t pid;
	unsigned depth;              /* this many levels below each match get counters too */
	char events[RULE_TEXT_SIZE]; /* as for -e; "" for no counters */
	bool cache;
};

typedef ARRAY(struct monitor_rule) monitor_rules;

bool rule_uses_meter(const struct monitor_rule *rule, enum meter_kind kind);

/* How many of the rules want this cgroup to have a monitor of its own. */
unsigned rules_count_users(const monitor_rules *rules, enum meter_kind kind,
			   const struct cgroup_node *cgroup);

/* Appends the events of all the rules, with commas between. Every counter monitor gets them all. */
void rules_put_events(const monitor_rules *rules, struct buffer *text);

/* Replaces what `copy` holds. False when memory runs out. */
bool rules_copy(monitor_rules *copy, const monitor_rules *rules);
