#include "settings/config.h"

#include <argz.h>
#include <stdarg.h>
#include <stdio.h>

#include "settings/config_parser.h"

#define SESSION_PREFIX "session-"

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

void parser_warn(struct parser *parser, unsigned line, const char *format, ...)
{
	char message[512];
	va_list values;

	if (++parser->warning_count > WARNING_LIMIT)
		return;
	va_start(values, format);
	vsnprintf(message, sizeof(message), format, values);
	va_end(values);
	buffer_printf(&parser->config->warnings, "%s:%u: %s%c", parser->path, line, message, '\0');
}

static int ignore_key(struct parser *parser, struct suggestion *suggestion)
{
	const struct ini *ini = &parser->ini;

	parser_warn(parser, ini->line, "[%s] has no key %s%s; it is ignored", ini->section,
		    ini->key, suggestion_hint(suggestion, ""));
	return 0;
}

/* The index of the service that has this key, or -1. */
static int find_service(const struct ini *ini, struct suggestion *suggestion)
{
	for (int i = 0; services[i]; i++)
		if (strcmp(services[i]->section, ini->section) == 0 &&
		    service_knows(services[i], ini->key, suggestion))
			return i;
	return -1;
}

/* Warns of a key that is none of `known`, which ends with NULL. */
static int ignore_other_key(struct parser *parser, const char *const *known)
{
	struct suggestion suggestion = { .typed = parser->ini.key };

	for (; *known; known++)
		suggestion_offer(&suggestion, *known);
	find_service(&parser->ini, &suggestion);
	return parser->ini.key[0] ? ignore_key(parser, &suggestion) : 0;
}

struct plan *parser_plan(struct parser *parser, const char *name, bool is_history,
			 struct hc_error *error)
{
	struct config *config = parser->config;
	struct plan *found = config_find(config, name);
	struct plan plan = { .is_history = is_history, .line = parser->ini.line };

	if (found && found->is_history == is_history)
		return found;
	if (found)
		error_set(error, EEXIST,
			  "[history] and [session-history] clash; rename the session");
	else if (!name[0] || strchr(name, '.') ||
		 snprintf(plan.name, sizeof(plan.name), "%s", name) >= SESSION_NAME_SIZE)
		error_set(error, EINVAL, "a session's name is 1 to %d letters, digits, - and _",
			  SESSION_NAME_SIZE - 1);
	else if (config->sessions.count == SESSION_LIMIT)
		error_set(error, E2BIG, "there are more than %d sessions", SESSION_LIMIT);
	else if (!array_append(&config->sessions, plan))
		error_memory(error);
	else
		return array_last(&config->sessions);
	return NULL;
}

static int read_daemon_entry(struct parser *parser, struct hc_error *error)
{
	const struct ini *ini = &parser->ini;

	if (strcmp(ini->key, "base") == 0)
		return base_parse(ini->value, parser->config->base, error);
	if (strcmp(ini->key, "group") == 0)
		return sharing_parse_group(ini->value, &parser->config->group, error);
	return ignore_other_key(parser, (const char *[]){ "base", "group", NULL });
}

static int read_history_entry(struct parser *parser, struct hc_error *error)
{
	const struct ini *ini = &parser->ini;
	struct suggestion suggestion = { .typed = ini->key };

	if (!ini->key[0])
		return parser_plan(parser, HISTORY_SESSION, true, error) ? 0 : -1;
	if (!history_settings_know(&suggestion))
		return ignore_key(parser, &suggestion);
	return history_settings_set(&parser->config->history, ini->key, ini->value, error);
}

static int read_session_entry(struct parser *parser, struct hc_error *error)
{
	const struct ini *ini = &parser->ini;

	/* As in perf, a header alone makes no session, so `run` can be commented out. */
	if (!ini->key[0])
		return 0;

	struct plan *plan =
		parser_plan(parser, ini->section + strlen(SESSION_PREFIX), false, error);

	if (!plan)
		return -1;
	if (strcmp(ini->key, "run") != 0)
		return ignore_other_key(parser, (const char *[]){ "run", NULL });
	snprintf(plan->run, sizeof(plan->run), "%s", ini->value);
	plan->line = ini->line;
	return 0;
}

static int read_trigger_entry(struct parser *parser, struct hc_error *error)
{
	const struct ini *ini = &parser->ini;
	struct config *config = parser->config;
	const char *name = ini->section + strlen(TRIGGER_PREFIX);
	struct trigger_rule *rule = config_find_trigger(config, name);
	struct suggestion suggestion = { .typed = ini->key };

	if (!rule) {
		if (config->triggers.count == TRIGGER_LIMIT)
			return error_set(error, E2BIG, "there are more than %d triggers",
					 TRIGGER_LIMIT);
		if (!array_append(&config->triggers, (struct trigger_rule){ 0 }))
			return error_memory(error);
		rule = array_last(&config->triggers);
		if (trigger_rule_begin(rule, name, error) < 0)
			return -1;
		rule->line = ini->line;
	}
	if (!ini->key[0])
		return 0;
	if (!trigger_rule_knows(&suggestion))
		return ignore_key(parser, &suggestion);
	return trigger_rule_set(rule, ini->key, ini->value, error);
}

static int read_monitor_entry(struct parser *parser, struct hc_error *error)
{
	const struct ini *ini = &parser->ini;
	monitor_rules *rules = &parser->config->monitors;
	struct monitor_rule *rule =
		monitor_settings_rule(rules, ini->section + strlen(MONITOR_PREFIX), error);
	struct suggestion suggestion = { .typed = ini->key };

	if (!rule)
		return -1;
	rule->line = rule->line ?: ini->line;
	if (!ini->key[0])
		return 0;
	if (!monitor_settings_know(&suggestion))
		return ignore_key(parser, &suggestion);
	return monitor_settings_set(rules, rule, ini->key, ini->value, error);
}

/* For [trigger], [trigger_a] or [monitor "a"]. A session is known by its `run`. */
static const char *find_mistyped_prefix(const char *section)
{
	static const char *const prefixes[] = { MONITOR_PREFIX, TRIGGER_PREFIX };

	for (size_t i = 0; i < LENGTH(prefixes); i++)
		if (strncmp(section, prefixes[i], strlen(prefixes[i]) - 1) == 0)
			return prefixes[i];
	return NULL;
}

/* perf keeps its other settings in the same file, so only what looks meant for us is remarked. */
static int read_other_entry(struct parser *parser, struct hc_error *error UNUSED)
{
	const struct ini *ini = &parser->ini;
	struct suggestion suggestion = { .typed = ini->section };
	const char *prefix;

	suggestion_offer(&suggestion, "daemon");
	suggestion_offer(&suggestion, "history");
	if (!ini->section[0])
		parser_warn(parser, ini->line, "%s comes before any [section], and is ignored",
			    ini->key);
	else if (strcmp(ini->key, "run") == 0)
		parser_warn(parser, ini->line,
			    "[%s] run is ignored; a session is written [session-NAME]",
			    ini->section);
	else if (!ini->key[0] && (prefix = find_mistyped_prefix(ini->section)))
		parser_warn(parser, ini->line, "[%s] is ignored; it is written [%sNAME]",
			    ini->section, prefix);
	else if (!ini->key[0] && suggestion.best)
		parser_warn(parser, ini->line, "[%s] is not a section%s; it is ignored",
			    ini->section, suggestion_hint(&suggestion, ""));
	return 0;
}

static int read_unknown_service_entry(struct parser *parser, struct hc_error *error UNUSED)
{
	return ignore_other_key(parser, (const char *[]){ NULL });
}

typedef int entry_reader(struct parser *parser, struct hc_error *error);

static entry_reader *find_reader(const char *section)
{
	if (strcmp(section, "daemon") == 0)
		return read_daemon_entry;
	if (strcmp(section, "history") == 0)
		return read_history_entry;
	if (starts_with(section, SESSION_PREFIX))
		return read_session_entry;
	if (starts_with(section, MONITOR_PREFIX))
		return read_monitor_entry;
	if (starts_with(section, TRIGGER_PREFIX))
		return read_trigger_entry;
	for (int i = 0; services[i]; i++)
		if (strcmp(section, services[i]->section) == 0)
			return read_unknown_service_entry;
	return read_other_entry;
}

static int read_entry(struct parser *parser, struct hc_error *error)
{
	const struct ini *ini = &parser->ini;
	entry_reader *read = find_reader(ini->section);
	int service = find_service(ini, &(struct suggestion){ .typed = ini->key });

	if (read != read_other_entry && ini->value[0] == '\'')
		return error_set(
			error, EINVAL,
			"single quotes would be part of the value; use double ones or none");
	if (service < 0)
		return read(parser, error);
	parser->service_lines[service] = ini->line;
	return service_set(services[service], &parser->services[service], ini->key, ini->value,
			   error);
}

int config_parse(struct config *config, const char *path, const char *text, size_t size,
		 struct hc_error *error)
{
	struct parser parser = { .config = config, .path = path, .ini = ini_make(text, size) };
	const struct ini *ini = &parser.ini;

	config->group = NO_GROUP;
	config->history = history_defaults;
	for (int result; (result = ini_next(&parser.ini, error));) {
		if (result < 0)
			return error_prefix(error, "%s:%u", path, ini->line);
		if (read_entry(&parser, error) < 0)
			return error_prefix(error, "%s:%u: [%s]%s%s", path, ini->line, ini->section,
					    ini->key[0] ? " " : "", ini->key);
	}
	return parser_finish(&parser, error);
}

int config_load(struct config *config, const char *path, struct hc_error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (!path[0])
		buffer_printf(&text, "[history]");
	else if (config_file_read(path, &text, error) < 0)
		return -1;
	return text.failed ? error_memory(error)
			   : config_parse(config, path, text.data, text.size, error);
}

void config_free(struct config *config)
{
	array_free(&config->sessions);
	array_free(&config->monitors);
	array_free(&config->triggers);
	buffer_free(&config->warnings);
}

struct plan *config_find(const struct config *config, const char *name)
{
	array_for_each(plan, &config->sessions)
		if (strcmp(plan->name, name) == 0)
			return plan;
	return NULL;
}

struct trigger_rule *config_find_trigger(const struct config *config, const char *name)
{
	array_for_each(rule, &config->triggers)
		if (strcmp(rule->name, name) == 0)
			return rule;
	return NULL;
}

const char *config_next_warning(const struct config *config, const char *previous)
{
	if (config->warnings.failed)
		return NULL;
	return argz_next(config->warnings.data, config->warnings.size, previous);
}

char **plan_arguments(const struct plan *plan, const char *const *command, int *count)
{
	size_t leading = 0;

	while (command[leading])
		leading++;
	*count = (int)(leading + argz_count(plan->words, plan->words_size));

	char **arguments = calloc((size_t)*count + 1, sizeof(*arguments));

	if (arguments) {
		memcpy(arguments, command, leading * sizeof(*arguments));
		argz_extract(plan->words, plan->words_size, arguments + leading);
	}
	return arguments;
}
