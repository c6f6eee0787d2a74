#include "settings/trigger_rule.h"

#include <ctype.h>
#include <stdio.h>

#include "base/clock.h"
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

static int read_when(const char *value, void *settings, struct hc_error *error)
{
	struct trigger_rule *rule = settings;

	value_text(value, rule->when, error);
	return condition_parse(&rule->condition, value, error);
}

static int read_up_to(const char *value, int64_t longest_ns, int64_t *duration_ns,
		      struct hc_error *error)
{
	if (duration_parse(value, duration_ns, error) < 0)
		return -1;
	if (*duration_ns > longest_ns)
		return error_set(error, EINVAL, "%s is too long; the most is %s", value,
				 duration_format(longest_ns).text);
	return 0;
}

static int read_side(const char *value, void *field, struct hc_error *error)
{
	return read_up_to(value, LONGEST_SIDE_NS, field, error);
}

static int read_cooldown(const char *value, void *field, struct hc_error *error)
{
	return read_up_to(value, LONGEST_COOLDOWN_NS, field, error);
}

static int read_quota(const char *value, void *field, struct hc_error *error)
{
	uint64_t *quota = field;

	if (size_parse(value, quota, error) < 0)
		return -1;
	if (*quota < LEAST_QUOTA)
		return error_set(error, EINVAL,
				 "it is the room for snapshots, and %s is too little; give a size "
				 "like 256M, and at least %s",
				 size_format(*quota).text, size_format(LEAST_QUOTA).text);
	return 0;
}

#define FIELD(name) offsetof(struct trigger_rule, name)

const struct config_key trigger_keys[] = {
	{ "when", 0, read_when, NULL },
	{ "cgroup", FIELD(cgroup), value_cgroup, NULL },
	{ "filter", FIELD(filter), value_text, NULL },
	{ "before", FIELD(before_ns), read_side, NULL },
	{ "after", FIELD(after_ns), read_side, NULL },
	{ "cooldown", FIELD(cooldown_ns), read_cooldown, NULL },
	{ "quota", FIELD(quota), read_quota, NULL },
	{ "frequency", FIELD(frequency), history_read_frequency, NULL },
	{ "signal", FIELD(signal), value_text, NULL },
	{ 0 },
};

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
