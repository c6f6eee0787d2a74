/*
 * The keys of [monitor-NAME]. They reach the history session in a file, not as arguments, so that
 * they can change while it runs.
 */
#pragma once

#include "base/buffer.h"
#include "base/suggest.h"
#include "monitor/rules.h"

#define MONITOR_PREFIX "monitor-"

/* What the daemon tells history when the file has changed. */
#define MONITORS_COMMAND "monitors"

/* The rule with this name, which is added if new. Borrowed until the next call. */
struct monitor_rule *monitor_settings_rule(monitor_rules *rules, const char *name,
					   struct hc_error *error);

/* Whether what was typed is one of our keys. If not, each of them is offered. */
bool monitor_settings_know(struct suggestion *key);

/* Parses one value into `rule`, and checks it together with the other `rules`. */
int monitor_settings_set(const monitor_rules *rules, struct monitor_rule *rule, const char *key,
			 const char *value, struct hc_error *error);

/* Replaces the file in the session's directory. */
int monitor_settings_write(int directory, const monitor_rules *rules, struct hc_error *error);

/* Fills in zeroed rules from the file in the working directory. No file means no rules. */
int monitor_settings_read(monitor_rules *rules, struct hc_error *error);
