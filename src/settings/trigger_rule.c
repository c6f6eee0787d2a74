#include "settings/trigger_rule.h"

#include <ctype.h>
#include <stdio.h>

#include "base/clock.h"
#include "host/cgroup_pattern.h"
#include "settings/history_settings.h"

#define LEAST_QUOTA (16 * KIB)
#define LONGEST_SIDE_NS DAY
#define LONGEST_COOLDOWN_NS (365 * DAY)

bool trigger_name_is_valid(const char *name)
{
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_");

	return length > 0 && length < TRIGGER_NAME_SIZE && !name[length];
}

int trigger_rule_begin(struct trigger_rule *rule, const char *name, struct hc_error *error)
{
	*rule = (struct trigger_rule){ .cgroup = "/",
				       .before_ns = MINUTE,
				       .after_ns = 15 * SECOND,
				       .cooldown_ns = 10 * MINUTE,
				       .quota = 256 * MIB };
	if (!trigger_name_is_valid(name))
		return error_set(error, EINVAL,
				 "a trigger's name is 1 to %d letters, digits, - and _",
				 TRIGGER_NAME_SIZE - 1);
	snprintf(rule->name, sizeof(rule->name), "%s", name);
	return 0;
}

static int set_when(struct trigger_rule *rule, const char *value, struct hc_error *error)
{
	snprintf(rule->when, sizeof(rule->when), "%s", value);
	return condition_parse(&rule->condition, value, error);
}

/* This key and `frequency` take what those of [history] take. */
static int set_cgroup(struct trigger_rule *rule, const char *value, struct hc_error *error)
{
	struct history_settings settings = history_defaults;

	snprintf(rule->cgroup, sizeof(rule->cgroup), "%s", cgroup_pattern_from_pasted(value));
	return history_settings_set(&settings, "cgroup", value, error);
}

static int set_frequency(struct trigger_rule *rule, const char *value, struct hc_error *error)
{
	struct history_settings settings = history_defaults;

	if (history_settings_set(&settings, "frequency", value, error) < 0)
		return -1;
	rule->frequency = settings.frequency;
	return 0;
}

static int set_filter(struct trigger_rule *rule, const char *value, struct hc_error *error UNUSED)
{
	snprintf(rule->filter, sizeof(rule->filter), "%s", value);
	return 0;
}

static int set_signal(struct trigger_rule *rule, const char *value, struct hc_error *error UNUSED)
{
	snprintf(rule->signal, sizeof(rule->signal), "%s", value);
	return 0;
}

static int parse_duration(const char *value, int64_t longest_ns, int64_t *duration_ns,
			  struct hc_error *error)
{
	if (duration_parse(value, duration_ns, error) < 0)
		return -1;
	if (*duration_ns > longest_ns)
		return error_set(error, EINVAL, "%s is too long; the most is %s", value,
				 duration_format(longest_ns).text);
	return 0;
}

static int set_before(struct trigger_rule *rule, const char *value, struct hc_error *error)
{
	return parse_duration(value, LONGEST_SIDE_NS, &rule->before_ns, error);
}

static int set_after(struct trigger_rule *rule, const char *value, struct hc_error *error)
{
	return parse_duration(value, LONGEST_SIDE_NS, &rule->after_ns, error);
}

static int set_cooldown(struct trigger_rule *rule, const char *value, struct hc_error *error)
{
	return parse_duration(value, LONGEST_COOLDOWN_NS, &rule->cooldown_ns, error);
}

static int set_quota(struct trigger_rule *rule, const char *value, struct hc_error *error)
{
	if (size_parse(value, &rule->quota, error) < 0)
		return -1;
	if (rule->quota < LEAST_QUOTA)
		return error_set(error, EINVAL,
				 "it is the room for snapshots, and %s is too little; give a size "
				 "like 256M, and at least %s",
				 size_format(rule->quota).text, size_format(LEAST_QUOTA).text);
	return 0;
}

static const struct key {
	const char *name;
	int (*set)(struct trigger_rule *rule, const char *value, struct hc_error *error);
} keys[] = {
	{ "when", set_when },     { "cgroup", set_cgroup },       { "filter", set_filter },
	{ "before", set_before }, { "after", set_after },         { "cooldown", set_cooldown },
	{ "quota", set_quota },   { "frequency", set_frequency }, { "signal", set_signal },
};

bool trigger_rule_knows(struct suggestion *key)
{
	return suggestion_find(key, keys) != NULL;
}

int trigger_rule_set(struct trigger_rule *rule, const char *key, const char *value,
		     struct hc_error *error)
{
	if (!value[0])
		return error_set(error, EINVAL,
				 "the value is missing; give one or remove the line");
	return suggestion_find(&(struct suggestion){ .typed = key }, keys)->set(rule, value, error);
}

int trigger_rule_finish(const struct trigger_rule *rule, struct hc_error *error)
{
	if (!rule->when[0])
		return error_set(error, EINVAL,
				 "`when` is missing; write one like when = cpu-pressure > 20%%");
	if (!rule->filter[0] || condition_check_filter(&rule->condition, rule->filter, error) == 0)
		return 0;

	struct hc_error cause = *error;

	return error_set(
		error, cause.code, "filter: %s%s", cause.message,
		rule->condition.subject != SUBJECT_EVENT || strchr(rule->filter, '\'')
			? ""
			: "; put a string in single quotes, since double ones are removed");
}

bool trigger_rule_next_session(const char **rest, char name[INI_VALUE_SIZE])
{
	static const char separators[] = ", \t";
	size_t length = 0;

	for (*rest += strspn(*rest, separators); !strchr(separators, **rest); ++*rest)
		name[length++] = (char)tolower((unsigned char)**rest);
	name[length] = '\0';
	return length > 0;
}
