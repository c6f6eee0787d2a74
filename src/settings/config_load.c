/* Reading a config, and settling what depends on more than one of its entries. */
#include <argz.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "perfrecord/record_parse.h"
#include "settings/config_parser.h"

#define NO_EVENT "dummy"

static int set_words(struct plan *plan, const struct config_key *keys, const void *settings,
		     struct hc_error *error)
{
	AUTO_BUFFER struct buffer words = { 0 };

	keys_put_words(keys, settings, &words);
	if (words.failed)
		return error_memory(error);
	if (words.size > RUN_SIZE)
		return error_set(error, E2BIG, "the values take more than %d bytes", RUN_SIZE);
	plan->words_size = words.size;
	memcpy(plan->words, words.data, words.size);
	memcpy(plan->run, words.data, words.size);
	argz_stringify(plan->run, words.size, ' ');
	return 0;
}

static bool is_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* As execvp() looks. A relative path starts in the session's directory, so it may yet exist. */
static bool may_find_program(const char *name)
{
	AUTO_FREE char *directories = strdup(getenv("PATH") ?: "/bin:/usr/bin");

	if (strchr(name, '/'))
		return name[0] != '/' || is_file(name);
	for (char *rest = directories, *directory; (directory = strsep(&rest, ":"));) {
		if (is_file(path_format("%s/%s", directory, name).text))
			return true;
	}
	return false;
}

/* The first word that is no option begins the command, be it the GB of "1 GB" or a // comment. */
static int check_run(struct parser *parser, const struct plan *plan, struct hc_error *error)
{
	const char *program;
	int count;
	AUTO_FREE char **arguments =
		plan_arguments(plan, (const char *[]){ "record", NULL }, &count);

	if (!arguments)
		return error_memory(error);
	if (record_check(count, arguments, &program, error) < 0)
		return -1;
	if (program && !may_find_program(program))
		parser_warn(
			parser, plan->line,
			"[session-%s] run: '%s' is taken as the program to record, and there is "
			"none of that name",
			plan->name, program);
	return 0;
}

/* As in perf, the line is split at white space and nothing else. */
static int finish_session(struct parser *parser, struct plan *plan, struct hc_error *error)
{
	static const char blanks[] = " \t\n\v\f\r";

	for (const char *word = plan->run; *(word += strspn(word, blanks));) {
		size_t length = strcspn(word, blanks);

		memcpy(plan->words + plan->words_size, word, length);
		plan->words_size += length + 1;
		word += length;
	}
	if (plan->words_size == 0)
		return error_set(error, EINVAL, "it is missing; write run = RECORD OPTIONS");
	return check_run(parser, plan, error);
}

static int finish_service(struct parser *parser, int index, struct hc_error *error)
{
	const struct service *service = services[index];
	const struct service_settings *settings = &parser->services[index];
	struct plan plan = { .service = service, .line = parser->service_lines[index] };

	if (!settings->values[0][0]) {
		if (plan.line)
			parser_warn(parser, plan.line, "[%s] has no %s, so %s is off",
				    service->section, service->keys[0].name, service->name);
		return 0;
	}
	if (service->check && service->check(settings, error) < 0)
		return -1;
	if (config_find(parser->config, service->name))
		return error_set(error, EEXIST, "%s and [session-%s] clash; rename the session",
				 service->keys[0].name, service->name);
	if (set_words(&plan, service->keys, settings, error) < 0)
		return -1;
	snprintf(plan.name, sizeof(plan.name), "%s", service->name);
	return array_append(&parser->config->sessions, plan) ? 0 : error_memory(error);
}

static int check_signalled(const struct config *config, const char *name, struct hc_error *error)
{
	struct suggestion suggestion = { .typed = name };

	array_for_each(plan, &config->sessions) {
		if (!plan_is_record(plan))
			continue;
		if (strcmp(plan->name, name) == 0)
			return 0;
		suggestion_offer(&suggestion, plan->name);
	}
	return error_set(error, ENOENT, "signal: there is no [session-%s]%s", name,
			 suggestion_hint(&suggestion, ""));
}

static int finish_trigger(struct parser *parser, const struct trigger_rule *rule,
			  struct hc_error *error)
{
	const struct plan *history = config_find(parser->config, HISTORY_SESSION);
	char name[INI_VALUE_SIZE];

	for (const char *rest = rule->signal; trigger_rule_next_session(&rest, name);)
		if (check_signalled(parser->config, name, error) < 0)
			return -1;
	if (!history || !history->is_history)
		parser_warn(parser, rule->line,
			    "[trigger-%s] saves no snapshots, since there is no [history]",
			    rule->name);
	else if (strcmp(parser->config->history.event, NO_EVENT) == 0)
		parser_warn(parser, rule->line,
			    "[trigger-%s] saves no stacks, since no [history] takes samples",
			    rule->name);
	return trigger_rule_finish(rule, error);
}

/* Monitors live in the history session. Without [history], they get one that takes no samples. */
static int place_monitors(struct parser *parser, struct hc_error *error)
{
	struct config *config = parser->config;
	const struct plan *history = config_find(config, HISTORY_SESSION);

	if (!config->monitors.count || (history && history->is_history))
		return 0;
	if (history)
		return error_set(
			error, EEXIST,
			"%s:%u: [monitor-%s] and [session-history] clash; rename the session",
			parser->path, history->line, config->monitors.items[0].name);
	snprintf(config->history.event, sizeof(config->history.event), NO_EVENT);
	config->history.frame_pointers_only = true;
	config->history.waits = false;
	return parser_plan(parser, HISTORY_SESSION, true, error) ? 0 : -1;
}

static int finish(struct parser *parser, struct hc_error *error)
{
	struct config *config = parser->config;

	if (place_monitors(parser, error) < 0)
		return -1;
	array_for_each(plan, &config->sessions) {
		if (plan->is_history && set_words(plan, history_keys, &config->history, error) < 0)
			return -1;
		if (!plan->is_history && finish_session(parser, plan, error) < 0)
			return error_prefix(error, "%s:%u: [session-%s] run", parser->path,
					    plan->line, plan->name);
	}
	array_for_each(rule, &config->monitors)
		if (!rule->events[0] && !rule->cache)
			parser_warn(parser, rule->line,
				    "[monitor-%s] measures nothing; add events or cache = on",
				    rule->name);
	array_for_each(rule, &config->triggers)
		if (finish_trigger(parser, rule, error) < 0)
			return error_prefix(error, "%s:%u: [trigger-%s]", parser->path, rule->line,
					    rule->name);

	bool records = config->sessions.count > 0;

	for (int i = 0; i < SERVICE_LIMIT; i++)
		if (finish_service(parser, i, error) < 0)
			return error_prefix(error, "%s:%u: [%s]", parser->path,
					    parser->service_lines[i], services[i]->section);
	if (parser->warning_count > WARNING_LIMIT)
		buffer_printf(&config->warnings, "%s: %u more warnings are not shown%c",
			      parser->path, parser->warning_count - WARNING_LIMIT, '\0');
	if (!records)
		buffer_printf(&config->warnings,
			      "%s has no [history] and no [session-NAME], so nothing is recorded%c",
			      parser->path, '\0');
	return config->warnings.failed ? error_memory(error) : 0;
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
		if (parser_read_entry(&parser, error) < 0)
			return error_prefix(error, "%s:%u: [%s]%s%s", path, ini->line, ini->section,
					    ini->key[0] ? " " : "", ini->key);
	}
	return finish(&parser, error);
}

int config_load(struct config *config, const char *path, struct hc_error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (!path[0])
		return config_parse(config, path, "[history]", strlen("[history]"), error);
	return config_file_read(path, &text, error)
		       ?: config_parse(config, path, text.data, text.size, error);
}
