#include "cli/options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"

enum {
	FIRST_LONG_CODE = 256, /* above every letter */
	HELP_COLUMN = 26,
};

static const struct option_spec help_option = { "help", 'h', .help = "show this help" };

struct binding {
	const struct option_spec *spec;
	void *target;
};

/* The options in getopt_long()'s terms. `names` and `bindings` run in step. */
struct parser {
	ARRAY(struct binding) bindings;
	ARRAY(struct option) names;
	struct buffer letters;
};

static void say(const char *format, va_list values)
{
	AUTO_BUFFER struct buffer visible = { 0 };
	char line[1024];

	vsnprintf(line, sizeof(line), format, values);
	text_put_visible(&visible, line);
	fflush(stdout);
	fprintf(stderr, "hindcast: %s\n", buffer_text(&visible));
}

void cli_warn(const char *format, ...)
{
	va_list values;

	va_start(values, format);
	say(format, values);
	va_end(values);
}

int cli_misuse(const char *format, ...)
{
	va_list values;

	va_start(values, format);
	say(format, values);
	va_end(values);
	return EXIT_USAGE;
}

int cli_fail(const struct hc_error *error)
{
	cli_warn("%s", error->message);
	return EXIT_FAILURE;
}

int cli_finish(int status)
{
	struct hc_error error;

	/* A reader that has had enough, like `head`, is no failure, even if SIGPIPE is ignored. */
	if ((fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE)
		return status;
	error_system(&error, "cannot write to standard output");
	return cli_fail(&error);
}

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
	char *end;

	errno = 0;
	*(uint64_t *)field = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || errno)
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

static void print_option(const struct option_spec *spec)
{
	int used = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");

	used += printf("--%s%s%s", spec->name, argument_of(spec) == required_argument ? " " : "",
		       spec->value ? spec->value : "");
	if (used + 2 > HELP_COLUMN) {
		putchar('\n');
		used = 0;
	}
	printf("%*s%s\n", HELP_COLUMN - used, "", spec->help);
}

static void print_help(const struct usage *usage, const struct option_group *groups)
{
	printf("Usage: hindcast %s %s\n\n%s", usage->command, usage->synopsis, usage->description);
	for (; groups->options; groups++) {
		if (groups->title)
			printf("\n%s:\n", groups->title);
		for (const struct option_spec *spec = groups->options; spec->name; spec++)
			if (spec->help)
				print_option(spec);
	}
	if (usage->examples)
		printf("\nExamples:\n%s", usage->examples);
}

static bool add_option(struct parser *parser, const struct option_spec *spec, void *target)
{
	int code = FIRST_LONG_CODE + (int)parser->names.count;
	int argument = argument_of(spec);

	if (spec->letter)
		buffer_printf(&parser->letters, "%c%.*s", spec->letter, argument, "::");
	return array_append(&parser->bindings, (struct binding){ spec, target }) &&
	       array_append(&parser->names, (struct option){ spec->name, argument, NULL, code });
}

static bool prepare(struct parser *parser, const struct option_group *groups)
{
	/* The colon keeps getopt quiet, and tells a missing value from an unknown option. */
	buffer_put(&parser->letters, ":", 1);
	for (; groups->options; groups++)
		for (const struct option_spec *spec = groups->options; spec->name; spec++)
			if (*spec->name && !add_option(parser, spec, groups->target))
				return false;
	return add_option(parser, &help_option, NULL) &&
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

/* Says why getopt_long() turned `word` down. */
static int refuse(const struct parser *parser, const char *command, const char *word)
{
	const struct binding *known = binding_of(parser, optopt);
	char name[64];
	struct suggestion suggestion = { .typed = name };

	if (known && known->spec->value)
		return cli_misuse("--%s needs a value; write --%s %s", known->spec->name,
				  known->spec->name, known->spec->value);
	if (known)
		return cli_misuse("--%s takes no value; write it alone", known->spec->name);
	if (optopt)
		return cli_misuse("unknown option -%c; see `hindcast help %s`", optopt, command);
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word + 2, "="), word + 2);
	array_for_each(binding, &parser->bindings)
		suggestion_offer(&suggestion, binding->spec->name);
	return cli_misuse("unknown option --%s%s; see `hindcast help %s`", name,
			  suggestion_hint(&suggestion, "--"), command);
}

/* Returns how many words are left, which is all unless some group takes a command. */
static int take_command(const struct option_group *groups, int argc, char **argv)
{
	int dashes = 1;

	while (dashes < argc && strcmp(argv[dashes], "--") != 0)
		dashes++;
	for (; dashes < argc && groups->options; groups++)
		for (const struct option_spec *spec = groups->options; spec->name; spec++) {
			if (*spec->name)
				continue;
			if (dashes + 1 < argc)
				*(char ***)((char *)groups->target + spec->offset) =
					argv + dashes + 1;
			return dashes;
		}
	return argc;
}

int options_parse(const struct usage *usage, const struct option_group *groups, int argc,
		  char **argv)
{
	CLEANUP(parser_free) struct parser parser = { 0 };
	struct hc_error error;

	if (!prepare(&parser, groups)) {
		error_memory(&error);
		exit(cli_fail(&error));
	}
	argc = take_command(groups, argc, argv);
	optind = 0;
	for (int code; (code = getopt_long(argc, argv, buffer_text(&parser.letters),
					   parser.names.items, NULL)) != -1;) {
		const struct binding *binding = binding_of(&parser, code);

		if (!binding)
			exit(refuse(&parser, usage->command, argv[optind - 1]));

		const struct option_spec *spec = binding->spec;

		if (spec == &help_option) {
			print_help(usage, groups);
			exit(cli_finish(usage->help_status));
		}
		if (spec->set(optarg, (char *)binding->target + spec->offset, &error) < 0)
			exit(cli_misuse("--%s: %s", spec->name, error.message));
	}
	if (argc - optind > usage->most_operands)
		exit(cli_misuse("unexpected argument '%s'; see `hindcast help %s`",
				argv[optind + usage->most_operands], usage->command));
	return optind;
}
