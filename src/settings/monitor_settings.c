#include "settings/monitor_settings.h"

#include <ctype.h>
#include <stdio.h>

#include "base/staged_file.h"
#include "base/units.h"
#include "collect/counters/counters.h"

#define FILE_NAME "monitors"
#define TEMPORARY_NAME FILE_NAME ".new"
#define NAME_WORD "name="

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

static int read_events(const char *value, void *field, struct hc_error *error)
{
	char *events = field;
	size_t length = 0;

	/* People put a blank after a comma, and perf's syntax has no place for one. */
	for (const char *next = value; *next && length < RULE_TEXT_SIZE - 1; next++)
		if (!isblank((unsigned char)*next) || !length || events[length - 1] != ',')
			events[length++] = *next;
	events[length] = '\0';
	return counters_check(events, error);
}

static int read_depth(const char *value, void *field, struct hc_error *error)
{
	uint64_t depth;

	if (!number_parse(value, DEEPEST, &depth))
		return error_set(error, EINVAL, "'%s' is not a number of levels from 0 to %d",
				 value, DEEPEST);
	*(unsigned *)field = (unsigned)depth;
	return 0;
}

static void put_depth(const void *field, struct buffer *text)
{
	buffer_printf(text, "%u", *(const unsigned *)field);
}

#define FIELD(name) offsetof(struct monitor_rule, name)

const struct config_key monitor_keys[] = {
	{ "cgroup", FIELD(cgroup), value_cgroup, value_write_text },
	{ "events", FIELD(events), read_events, value_write_text },
	{ "depth", FIELD(depth), read_depth, put_depth },
	{ "cache", FIELD(cache), value_switch, value_write_switch },
	{ 0 },
};

int monitor_settings_check(const monitor_rules *rules, struct hc_error *error)
{
	AUTO_BUFFER struct buffer events = { 0 };

	rules_put_events(rules, &events);
	return events.size ? counters_check(buffer_text(&events), error) : 0;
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
		buffer_printf(&words, NAME_WORD "%s%c", rule->name, '\0');
		keys_put_words(monitor_keys, rule, &words);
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
	for (char *word = words.data; word < words.data + words.size; word += strlen(word) + 1) {
		if (has_prefix(word, NAME_WORD))
			rule = monitor_settings_rule(rules, word + strlen(NAME_WORD), error);
		else if (!rule)
			return error_set(error, EBADMSG,
					 "the file " FILE_NAME " is damaged; reload");
		else if (keys_read_word(monitor_keys, rule, word, error) < 0)
			return -1;
		if (!rule)
			return -1;
	}
	return monitor_settings_check(rules, error);
}
