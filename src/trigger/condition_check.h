/* Measures a condition in each cgroup that a trigger's pattern names, with all that is below it. */
#pragma once

#include "settings/trigger_rule.h"

enum {
	CONDITION_CHECK_CGROUP_LIMIT = 4096
};

struct condition_check;

struct condition_check_verdict {
	const char
		*cgroup; /* where the condition holds by the most, until the next look; or NULL */
	struct rise rise;
	size_t watched;
	struct hc_error problem; /* why some cgroup is not measured; else its message is "" */
};

/* Borrows the rule. NULL when memory runs out. */
struct condition_check *condition_check_new(const struct trigger_rule *rule);
void condition_check_free(struct condition_check *check);

/*
 * Judges the time since the last look, and follows the cgroups that have come and gone. Counters
 * take a descriptor a CPU in each cgroup, and get `descriptor_limit` in all.
 */
void condition_check_look(struct condition_check *check, size_t descriptor_limit,
			  struct condition_check_verdict *verdict);
