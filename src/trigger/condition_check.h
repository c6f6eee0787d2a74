/* Measures a condition in each cgroup that a trigger's pattern names, with all that is below it. */
#pragma once

#include "settings/trigger_rule.h"

enum {
	SENTRY_CGROUP_LIMIT = 4096
};

struct sentry;

struct sentry_verdict {
	const char
		*cgroup; /* where the condition holds by the most, until the next look; or NULL */
	struct rise rise;
	size_t watched;
	struct hc_error problem; /* why some cgroup is not measured; else its message is "" */
};

/* Borrows the rule. NULL when memory runs out. */
struct sentry *sentry_new(const struct trigger_rule *rule);
void sentry_free(struct sentry *sentry);

/*
 * Judges the time since the last look, and follows the cgroups that have come and gone. Counters
 * take a descriptor a CPU in each cgroup, and get `descriptor_limit` in all.
 */
void sentry_look(struct sentry *sentry, size_t descriptor_limit, struct sentry_verdict *verdict);
