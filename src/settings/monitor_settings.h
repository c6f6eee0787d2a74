/*
 * The keys of [monitor-NAME]. They reach the history session in a file, not as arguments, so that
 * they can change while it runs.
 */
#pragma once

#include "config/keys.h"
#include "monitor/rules.h"

#define MONITOR_PREFIX "monitor-"

/* The rule with this name, which is added if new. Borrowed until the next call. */
struct monitor_rule *monitor_settings_rule(monitor_rules *rules, const char *name,
					   struct hc_error *error);

extern const struct config_key monitor_keys[];

/* Whether the events of all the rules can be counted together. */
int monitor_settings_check(const monitor_rules *rules, struct hc_error *error);

/* Replaces the file in the session's directory. */
int monitor_settings_write(int directory, const monitor_rules *rules, struct hc_error *error);

/* Fills in zeroed rules from the file in the working directory. No file means no rules. */
int monitor_settings_read(monitor_rules *rules, struct hc_error *error);
