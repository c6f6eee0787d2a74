#include "config/options.h"

#include <getopt.h>
#include <stdio.h>

#include "base/array.h"
#include "base/suggest.h"
#include "base/units.h"

enum {
	FIRST_LONG_CODE = 256 /* above every letter */
};

#define for_each_option(spec, group) \
	for (const struct option_spec *spec = (group)->options; spec->name || spec->letter; spec++)

static const struct option_spec help_option = { "help", 'h', .set = option_flag };

struct binding {
	const struct option_spec *spec;
	void *target;
};

/* The options in getopt_long()'s terms. A long one's code tells its index in `bindings`. */
struct parser {
	ARRAY(struct binding) bindings;
	ARRAY(struct option) names;
	struct buffer letters;
};

int option_flag(const char *text UNUSED, void *field, struct hc_error *error UNUSED)
{
	*(bool *)field = true;
	return 0;
}

int option_text(const char *text, void *field, struct hc_error *error UNUSED)
{
	*(const char **)field = text ? text : "";
	return 0;
}

int option_count(const char *text, void *field, struct hc_error *error)
{
	if (!number_parse(text, UINT64_MAX, field))
		return error_set(error, EINVAL, "'%s' is not a count; write it like 20", text);
	return 0;
}

int option_duration(const char *text, void *field, struct hc_error *error)
{
	if (duration_parse(text, field, error) < 0)
		return -1;
	if (*(int64_t *)field == 0)
		return error_set(error, EINVAL, "'%s' is no time at all; give one like 10s", text);
	return 0;
}

static int argument_of(const struct option_spec *spec)
{
	if (!spec->value)
		return no_argument;
	return spec->value[0] == '[' ? optional_argument : required_argument;
}

static bool takes_command(const struct option_spec *spec)
{
	return spec->name && !spec->name[0];
}

static void put_option(const struct option_spec *spec, int column, struct buffer *text)
{
	size_t start = text->size;

	buffer_printf(text, "  %c%c", spec->letter ? '-' : ' ', spec->letter ?: ' ');
	if (spec->name)
		buffer_printf(text, "%c --%s", spec->letter ? ',' : ' ', spec->name);
	if (spec->value)
		buffer_printf(text, "%s%s", spec->value[0] == '[' ? "" : " ", spec->value);

	int room = column - (int)(text->size - start);

	buffer_printf(text, "%s%*s%s\n", room < 2 ? "\n" : "", room < 2 ? column : room, "",
		      spec->help);
}

void options_put_help(const struct option_group *groups, int column, struct buffer *text)
{
	for (; groups->options; groups++) {
		if (groups->title)
			buffer_printf(text, "\n%s:\n", groups->title);
		for_each_option(spec, groups)
			if (spec->help && (spec->set || takes_command(spec)))
				put_option(spec, column, text);
	}
}

static bool add_option(struct parser *parser, const struct option_spec *spec, void *target)
{
	int code = FIRST_LONG_CODE + (int)parser->bindings.count;
	int argument = argument_of(spec);

	if (spec->letter)
		buffer_printf(&parser->letters, "%c%.*s", spec->letter, argument, "::");
	return array_append(&parser->bindings, (struct binding){ spec, target }) &&
	       (!spec->name ||
		array_append(&parser->names, (struct option){ spec->name, argument, NULL, code }));
}

/* A table may have a row for --help, to show it. */
static bool prepare(struct parser *parser, struct command_line *line)
{
	/* The colon keeps getopt quiet, and tells a missing value from an unknown option. */
	buffer_printf(&parser->letters, "%s:", line->is_perf_style ? "+" : "");
	for (const struct option_group *group = line->groups; group->options; group++)
		for_each_option(spec, group)
			if (!takes_command(spec) &&
			    strcmp(spec->name ?: "", help_option.name) != 0 &&
			    !add_option(parser, spec, group->target))
				return false;
	return add_option(parser, &help_option, &line->wants_help) &&
	       array_append(&parser->names, (struct option){ 0 }) && !parser->letters.failed;
}

static void parser_free(struct parser *parser)
{
	array_free(&parser->bindings);
	array_free(&parser->names);
	buffer_free(&parser->letters);
}

static const struct binding *binding_of(const struct parser *parser, int code)
{
	if (code >= FIRST_LONG_CODE)
		return &parser->bindings.items[code - FIRST_LONG_CODE];
	array_for_each(binding, &parser->bindings)
		if (code && binding->spec->letter == code)
			return binding;
	return NULL;
}

static int explain_unknown(const struct parser *parser, const char *word, const char *advice,
			   struct hc_error *error)
{
	char name[64];
	struct suggestion suggestion = { .typed = name };
	const char *longer = NULL;

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word + 2, "="), word + 2);
	for (const struct option *known = parser->names.items; known->name; known++) {
		if (has_prefix(name, "no-") && strcmp(name + 3, known->name) == 0)
			return error_set(error, EINVAL,
					 "--%s is not supported: options cannot be negated", name);
		suggestion_offer(&suggestion, known->name);
		if (!has_prefix(known->name, name))
			continue;
		if (longer)
			return error_set(error, EINVAL, "--%s could be --%s or --%s; write it out",
					 name, longer, known->name);
		longer = known->name;
	}
	return error_set(error, EINVAL, "unknown option --%s%s%s", name,
			 suggestion_hint(&suggestion, "--"), advice);
}

/* Says why getopt_long() turned a word down. */
static int explain_mistake(const struct parser *parser, const struct command_line *line,
			   struct hc_error *error)
{
	const struct binding *known = binding_of(parser, optopt);
	const char *advice = line->help_advice ?: "";

	if (known && known->spec->value)
		return error_set(error, EINVAL, "--%s needs a value; write --%s %s",
				 known->spec->name, known->spec->name, known->spec->value);
	if (known)
		return error_set(error, EINVAL, "--%s takes no value; write it alone",
				 known->spec->name);
	return optopt ? error_set(error, EINVAL, "unknown option -%c%s", optopt, advice)
		      : explain_unknown(parser, line->argv[optind - 1], advice, error);
}

static int take_option(const struct binding *binding, bool by_letter, struct hc_error *error)
{
	const struct option_spec *spec = binding->spec;
	char name[64];

	if (!by_letter)
		snprintf(name, sizeof(name), "--%s", spec->name);
	else if (spec->set)
		snprintf(name, sizeof(name), "-%c", spec->letter);
	else
		snprintf(name, sizeof(name), "-%c (--%s)", spec->letter, spec->name);
	if (!spec->set)
		return error_set(error, EINVAL, "perf's option %s is not supported; %s", name,
				 spec->help ?: "leave it out");
	if (spec->set(optarg, (char *)binding->target + spec->offset, error) < 0)
		return error_prefix(error, "%s", name);
	return 0;
}

/* Returns how many words are left, which is all unless some group takes a command. */
static int take_command(const struct option_group *groups, int argc, char **argv)
{
	int dashes = 1;

	while (dashes < argc && strcmp(argv[dashes], "--") != 0)
		dashes++;
	for (; dashes < argc && groups->options; groups++)
		for_each_option(spec, groups) {
			if (!takes_command(spec))
				continue;
			if (dashes + 1 < argc)
				*(char ***)((char *)groups->target + spec->offset) =
					argv + dashes + 1;
			return dashes;
		}
	return argc;
}

int options_read(struct command_line *line, struct hc_error *error)
{
	CLEANUP(parser_free) struct parser parser = { 0 };

	if (!prepare(&parser, line))
		return error_memory(error);
	line->argc = take_command(line->groups, line->argc, line->argv);
	optind = 0;
	for (int code; !line->wants_help &&
		       (code = getopt_long(line->argc, line->argv, buffer_text(&parser.letters),
					   parser.names.items, NULL)) != -1;) {
		const struct binding *binding = binding_of(&parser, code);

		if (!binding)
			return explain_mistake(&parser, line, error);
		if (take_option(binding, line->is_perf_style && code < FIRST_LONG_CODE, error) < 0)
			return -1;
	}
	line->first_operand = optind;
	return 0;
}
