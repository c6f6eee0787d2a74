#include "settings/monitor_settings.h"

#include <ctype.h>
#include <stdio.h>

#include "base/staged_file.h"
#include "collect/counters/counters.h"
#include "config/ini.h"
#include "host/cgroup_pattern.h"

#define FILE_NAME "monitors"
#define TEMPORARY_NAME FILE_NAME ".new"

enum {
	MOST_RULES = 256,
	DEEPEST = 1000
};

struct monitor_rule *monitor_settings_rule(monitor_rules *rules, const char *name,
					   struct hc_error *error)
{
	struct monitor_rule fresh = { .cgroup = "/" };

	array_for_each(rule, rules)
		if (strcmp(rule->name, name) == 0)
			return rule;
	snprintf(fresh.name, sizeof(fresh.name), "%s", name);
	if (!name[0])
		error_set(error, EINVAL, "the name is missing; write it like [monitor-pods]");
	else if (rules->count == MOST_RULES)
		error_set(error, E2BIG, "there are more than %d monitors; join some by a glob",
			  MOST_RULES);
	else if (!array_append(rules, fresh))
		error_memory(error);
	else
		return array_last(rules);
	return NULL;
}

static int set_cgroup(struct monitor_rule *rule, const char *value, struct hc_error *error)
{
	snprintf(rule->cgroup, sizeof(rule->cgroup), "%s", cgroup_pattern_from_pasted(value));
	return cgroup_pattern_check(rule->cgroup, error);
}

static int set_events(struct monitor_rule *rule, const char *value, struct hc_error *error UNUSED)
{
	size_t length = 0;

	/* People put a blank after a comma, and perf's syntax has no place for one. */
	for (const char *next = value; *next && length < sizeof(rule->events) - 1; next++)
		if (!isblank((unsigned char)*next) || !length || rule->events[length - 1] != ',')
			rule->events[length++] = *next;
	rule->events[length] = '\0';
	return 0;
}

static int set_depth(struct monitor_rule *rule, const char *value, struct hc_error *error)
{
	char *end;
	unsigned long depth = strtoul(value, &end, 10);

	if (!isdigit((unsigned char)*value) || *end || depth > DEEPEST)
		return error_set(error, EINVAL, "'%s' is not a number of levels from 0 to %d",
				 value, DEEPEST);
	rule->depth = (unsigned)depth;
	return 0;
}

static int set_cache(struct monitor_rule *rule, const char *value, struct hc_error *error)
{
	return ini_parse_switch(value, &rule->cache, error);
}

static const struct key {
	const char *name;
	int (*set)(struct monitor_rule *rule, const char *value, struct hc_error *error);
} keys[] = {
	{ "cgroup", set_cgroup },
	{ "events", set_events },
	{ "depth", set_depth },
	{ "cache", set_cache },
};

bool monitor_settings_know(struct suggestion *key)
{
	return suggestion_find(key, keys) != NULL;
}

int monitor_settings_set(const monitor_rules *rules, struct monitor_rule *rule, const char *key,
			 const char *value, struct hc_error *error)
{
	const struct key *known = suggestion_find(&(struct suggestion){ .typed = key }, keys);
	AUTO_BUFFER struct buffer events = { 0 };

	if (!known)
		return error_set(error, EINVAL, "a monitor has no setting '%s'", key);
	if (!value[0])
		return error_set(error, EINVAL,
				 "the value is missing; give one or remove the line");
	if (known->set(rule, value, error) < 0)
		return -1;
	if (known->set != set_events)
		return 0;
	if (counters_check(rule->events, error) < 0)
		return -1;
	rules_put_events(rules, &events);
	return counters_check(buffer_text(&events), error);
}

/* Each KEY=VALUE is followed by a NUL, and `name` begins a rule. */
int monitor_settings_write(int directory, const monitor_rules *rules, struct hc_error *error)
{
	if (!rules->count) {
		unlinkat(directory, FILE_NAME, 0);
		return 0;
	}

	AUTO_BUFFER struct buffer words = { 0 };

	array_for_each(rule, rules) {
		buffer_printf(&words, "name=%s%ccgroup=%s%cdepth=%u%ccache=%d%c", rule->name, '\0',
			      rule->cgroup, '\0', rule->depth, '\0', rule->cache, '\0');
		if (rule->events[0])
			buffer_printf(&words, "events=%s%c", rule->events, '\0');
	}
	if (file_replace(directory, TEMPORARY_NAME, FILE_NAME, &words, SYNC_NOTHING) < 0)
		return error_system(error, "cannot write the file " FILE_NAME);
	return 0;
}

int monitor_settings_read(monitor_rules *rules, struct hc_error *error)
{
	AUTO_BUFFER struct buffer words = { 0 };
	struct monitor_rule *rule = NULL;

	if (own_file_read(AT_FDCWD, FILE_NAME, 2 * sizeof(*rule) * MOST_RULES, &words, error) < 0)
		return error->code == ENOENT ? 0 : -1;
	for (char *word = words.data, *next; word < words.data + words.size; word = next) {
		next = word + strlen(word) + 1;

		const char *key = strsep(&word, "=");
		bool begins = strcmp(key, "name") == 0;

		if (!word || (!begins && !rule))
			return error_set(error, EBADMSG,
					 "the file " FILE_NAME " is damaged; reload");
		if (begins ? !(rule = monitor_settings_rule(rules, word, error))
			   : monitor_settings_set(rules, rule, key, word, error) < 0)
			return -1;
	}
	return 0;
}
