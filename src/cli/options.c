#include "cli/options.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/commands.h"

enum {
	HELP_COLUMN = 26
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

void usage_print(const struct usage *usage, const struct option_group *groups, int column)
{
	AUTO_BUFFER struct buffer options = { 0 };

	options_put_help(groups, column, &options);
	printf("Usage: hindcast %s %s\n\n%s%s", usage->command, usage->synopsis, usage->description,
	       buffer_text(&options));
	if (usage->examples)
		printf("\nExamples:\n%s", usage->examples);
}

int options_parse(const struct usage *usage, const struct option_group *groups, int argc,
		  char **argv)
{
	char advice[64];
	struct command_line line = { groups, argc, argv, .help_advice = advice };
	struct hc_error error;

	snprintf(advice, sizeof(advice), "; see `hindcast help %s`", usage->command);
	if (options_read(&line, &error) < 0)
		exit(error.code == ENOMEM ? cli_fail(&error) : cli_misuse("%s", error.message));
	if (line.wants_help) {
		usage_print(usage, groups, HELP_COLUMN);
		exit(cli_finish(usage->help_status));
	}
	if (line.argc - line.first_operand > usage->most_operands)
		exit(cli_misuse("unexpected argument '%s'%s",
				argv[line.first_operand + usage->most_operands], advice));
	return line.first_operand;
}
