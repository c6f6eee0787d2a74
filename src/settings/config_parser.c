#include "settings/config_parser.h"

#include <stdarg.h>
#include <stdio.h>

#include "settings/fleet_settings.h"
#include "settings/http_settings.h"

const struct service *const services[SERVICE_LIMIT] = { &http_service, &fleet_service };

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

static const struct config_key daemon_keys[] = {
	{ "base", offsetof(struct config, base), base_parse, NULL },
	{ "group", offsetof(struct config, group), sharing_read_group, NULL },
	{ 0 },
};

/* Its settings are the parser, since errors in `run` are found later and must name the line. */
static int read_run(const char *value, void *settings, struct hc_error *error)
{
	struct parser *parser = settings;

	parser->session->line = parser->ini.line;
	return value_text(value, parser->session->run, error);
}

static const struct config_key session_keys[] = { { "run", 0, read_run, NULL }, { 0 } };

static void *find_daemon(struct parser *parser, const char *name UNUSED,
			 struct hc_error *error UNUSED)
{
	return parser->config;
}

static void *find_history(struct parser *parser, const char *name UNUSED, struct hc_error *error)
{
	return parser_plan(parser, HISTORY_SESSION, true, error) ? &parser->config->history : NULL;
}

/* As in perf, a header alone makes no session, so `run` can be commented out. */
static void *find_session(struct parser *parser, const char *name, struct hc_error *error)
{
	if (parser->ini.key[0] && !(parser->session = parser_plan(parser, name, false, error)))
		return NULL;
	return parser;
}

static void *find_monitor(struct parser *parser, const char *name, struct hc_error *error)
{
	struct monitor_rule *rule = monitor_settings_rule(&parser->config->monitors, name, error);

	if (rule && !rule->line)
		rule->line = parser->ini.line;
	return rule;
}

static void *find_trigger(struct parser *parser, const char *name, struct hc_error *error)
{
	struct config *config = parser->config;
	struct trigger_rule *found = config_find_trigger(config, name);
	struct trigger_rule rule;

	if (found || trigger_rule_begin(&rule, name, error) < 0)
		return found;
	rule.line = parser->ini.line;
	if (config->triggers.count == TRIGGER_LIMIT)
		error_set(error, E2BIG, "there are more than %d triggers", TRIGGER_LIMIT);
	else if (!array_append(&config->triggers, rule))
		error_memory(error);
	else
		return array_last(&config->triggers);
	return NULL;
}

static int check_history(const struct config *config, struct hc_error *error)
{
	return history_settings_check(&config->history, error);
}

static int check_monitors(const struct config *config, struct hc_error *error)
{
	return monitor_settings_check(&config->monitors, error);
}

static const struct section {
	const char *name; /* ends with '-' if a name follows */
	const struct config_key *keys;
	/* The settings of the section with that name, which is added if new. */
	void *(*find)(struct parser *parser, const char *name, struct hc_error *error);
	/* After each key, so that the error can name it. May be NULL. */
	int (*check)(const struct config *config, struct hc_error *error);
} sections[] = {
	{ "daemon", daemon_keys, find_daemon, NULL },
	{ "history", history_keys, find_history, check_history },
	{ "session-", session_keys, find_session, NULL },
	{ MONITOR_PREFIX, monitor_keys, find_monitor, check_monitors },
	{ TRIGGER_PREFIX, trigger_keys, find_trigger, NULL },
};

static const struct section *section_of(const char *header)
{
	for (size_t i = 0; i < LENGTH(sections); i++) {
		const char *name = sections[i].name;

		if (strncmp(header, name, strlen(name) + !strchr(name, '-')) == 0)
			return &sections[i];
	}
	return NULL;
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

/* perf keeps its other settings in the same file, so only what looks meant for us is warned of. */
static void skip_other_entry(struct parser *parser)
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
}

/* A service has a section to itself, or some of the keys of another. -1 if this has none. */
static int service_of(const char *header)
{
	for (int i = 0; i < SERVICE_LIMIT; i++)
		if (strcmp(services[i]->section, header) == 0)
			return i;
	return -1;
}

int parser_read_entry(struct parser *parser, struct hc_error *error)
{
	const struct ini *ini = &parser->ini;
	const struct section *section = section_of(ini->section);
	int service = service_of(ini->section);
	struct suggestion suggestion = { .typed = ini->key };
	const struct config_key *key;

	if (!section && service < 0) {
		skip_other_entry(parser);
		return 0;
	}
	if (ini->value[0] == '\'')
		return error_set(
			error, EINVAL,
			"single quotes would be part of the value; use double ones or none");
	if (section) {
		void *settings = section->find(parser, ini->section + strlen(section->name), error);

		key = keys_find(section->keys, &suggestion);
		if (!settings || (key && key_set(key, settings, ini->value, error) < 0))
			return -1;
		if (key)
			return section->check ? section->check(parser->config, error) : 0;
	}
	if (service >= 0 && (key = keys_find(services[service]->keys, &suggestion))) {
		parser->service_lines[service] = ini->line;
		return key_set(key, &parser->services[service], ini->value, error);
	}
	if (ini->key[0])
		parser_warn(parser, ini->line, "[%s] has no key %s%s; it is ignored", ini->section,
			    ini->key, suggestion_hint(&suggestion, ""));
	return 0;
}
