#include "monitor/rules.h"

#include <string.h>

#include "host/cgroup_pattern.h"

bool rule_uses_meter(const struct monitor_rule *rule, enum meter_kind kind)
{
	return kind == METER_CACHE ? rule->cache : rule->events[0] != '\0';
}

unsigned rules_count_users(const monitor_rules *rules, enum meter_kind kind,
			   const struct cgroup_node *cgroup)
{
	unsigned users = 0;

	/* The hardware has few ids for cache monitors, so only the matches themselves get one. */
	array_for_each(rule, rules)
		users += !rule->pid && rule_uses_meter(rule, kind) &&
			 cgroup_pattern_matches(rule->cgroup, cgroup->path) &&
			 cgroup->depth - cgroup_path_depth(rule->cgroup) <=
				 (kind == METER_CACHE ? 0 : rule->depth);
	return users;
}

void rules_put_events(const monitor_rules *rules, struct buffer *text)
{
	array_for_each(rule, rules)
		if (rule->events[0] && strcmp(buffer_text(text), rule->events) != 0)
			buffer_printf(text, "%s%s", text->size ? "," : "", rule->events);
}

bool rules_copy(monitor_rules *copy, const monitor_rules *rules)
{
	if (!array_reserve(copy, rules->count))
		return false;
	copy->count = 0;
	array_for_each(rule, rules)
		copy->items[copy->count++] = *rule;
	return true;
}
