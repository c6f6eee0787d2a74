#include "perfrecord/record_options.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/suggest.h"
#include "perfrecord/record_attributes.h"
#include "perfrecord/record_table.h"

enum {
	FIRST_LONG_CODE = 256 /* above every letter */
};

/* Puts the table in getopt_long()'s terms. `names` has room for every row and one of zeros. */
static void translate_table(struct option *names, struct buffer *letters)
{
	/* Options end at the first other word, and getopt prints nothing. */
	buffer_printf(letters, "+:");
	for (size_t row = 0; row < record_table_length; row++) {
		const struct record_option *option = &record_table[row];
		int argument = no_argument;

		if (option->value)
			argument = option->value[0] == '[' ? optional_argument : required_argument;
		if (option->letter)
			buffer_printf(letters, "%c%.*s", option->letter, argument, "::");
		if (option->name)
			*names++ = (struct option){ option->name, argument, NULL,
						    FIRST_LONG_CODE + (int)row };
	}
}

static const struct record_option *option_of(int code)
{
	if (code >= FIRST_LONG_CODE)
		return &record_table[code - FIRST_LONG_CODE];
	for (size_t row = 0; code && row < record_table_length; row++)
		if (record_table[row].letter == code)
			return &record_table[row];
	return NULL;
}

static int explain_unknown(const char *word, struct hc_error *error)
{
	char name[64];
	struct suggestion suggestion = { .typed = name };
	const char *longer = NULL;

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word + 2, "="), word + 2);
	for (size_t row = 0; row < record_table_length; row++) {
		const char *known = record_table[row].name;

		if (!known)
			continue;
		if (strncmp(name, "no-", 3) == 0 && strcmp(name + 3, known) == 0)
			return error_set(error, EINVAL,
					 "--%s is not supported: options cannot be negated", name);
		suggestion_offer(&suggestion, known);
		if (strncmp(known, name, strlen(name)) != 0)
			continue;
		if (longer)
			return error_set(error, EINVAL, "--%s could be --%s or --%s; write it out",
					 name, longer, known);
		longer = known;
	}
	return error_set(error, EINVAL, "unknown option --%s%s", name,
			 suggestion_hint(&suggestion, "--"));
}

/* Says why getopt_long() turned `word` down. */
static int explain_mistake(const char *word, struct hc_error *error)
{
	const struct record_option *option = option_of(optopt);

	if (option && option->value)
		return error_set(error, EINVAL, "--%s needs a value; write --%s %s", option->name,
				 option->name, option->value);
	if (option)
		return error_set(error, EINVAL, "--%s takes no value; write it alone",
				 option->name);
	return optopt ? error_set(error, EINVAL, "unknown option -%c", optopt)
		      : explain_unknown(word, error);
}

static int take_option(struct record_options *options, int code, struct hc_error *error)
{
	const struct record_option *option = option_of(code);
	char name[64];

	if (code >= FIRST_LONG_CODE)
		snprintf(name, sizeof(name), "--%s", option->name);
	else if (option->set)
		snprintf(name, sizeof(name), "-%c", code);
	else
		snprintf(name, sizeof(name), "-%c (--%s)", code, option->name);
	if (!option->set)
		return error_set(error, EINVAL, "perf's option %s is not supported; %s", name,
				 option->help ? option->help : "leave it out");
	return option->set(options, option, optarg, error) < 0 ? error_prefix(error, "%s", name)
							       : 0;
}

static int read_words(struct record_options *options, int argc, char **argv, struct hc_error *error)
{
	AUTO_FREE struct option *names = calloc(record_table_length + 1, sizeof(*names));
	AUTO_BUFFER struct buffer letters = { 0 };

	if (!names)
		return error_memory(error);
	translate_table(names, &letters);
	optind = 0;
	for (int code; !options->help &&
		       (code = getopt_long(argc, argv, buffer_text(&letters), names, NULL)) != -1;)
		if ((option_of(code) ? take_option(options, code, error)
				     : explain_mistake(argv[optind - 1], error)) < 0)
			return -1;
	options->command = optind < argc ? argv + optind : NULL;
	return 0;
}

bool record_watches_cpus(const struct record_options *options)
{
	const struct record_scope *scope = &options->scope;

	return !scope->processes && !scope->threads && !scope->user &&
	       (scope->all_cpus || scope->cpus || !options->command);
}

bool record_copies_stacks(const struct record_options *options)
{
	array_for_each(event, &options->events->list)
		if ((*event)->attr.sample_type & PERF_SAMPLE_STACK_USER)
			return true;
	return false;
}

bool record_has_rings(const struct record_options *options, bool backward)
{
	array_for_each(event, &options->events->list)
		if ((*event)->attr.write_backward == backward)
			return true;
	return false;
}

/* The first reason why the options cannot hold together, or NULL. */
static const char *find_conflict(const struct record_options *options)
{
	const struct record_sampling *sampling = &options->sampling;
	const struct record_side_band *side_band = &options->side_band;
	const struct rotation *rotation = &options->rotation;

	if (sampling->frequency && sampling->period)
		return "-F and -c both set the rate; choose one";
	if (sampling->user_only && sampling->kernel_only)
		return "--all-user and --all-kernel leave nothing to sample; choose one";
	if (options->placed_events && !record_watches_cpus(options))
		return "-G limits a recording of whole CPUs; add -a, and leave out -p, -t and -u";
	if (options->excludes_self && options->threads > 1)
		return "--exclude-perf hides only one thread; leave out --threads";
	if (rotation->max_files && !rotation->stamp_last)
		return "--switch-max-files counts dumps; add --switch-output";
	if (rotation->stamp_last && options->output && strcmp(options->output, "-") == 0)
		return "a pipe cannot be renamed or rotated; give -o a file";
	if (record_has_rings(options, true) && sampling->clock == CLOCK_MONOTONIC_RAW)
		return "--overwrite cannot match -k monotonic_raw to tasks' lives; use monotonic";
	if (!record_has_rings(options, false) && side_band->namespaces)
		return "--namespaces is not supported with --overwrite; leave it out";
	return NULL;
}

int record_options_parse(struct record_options *options, int argc, char **argv,
			 struct hc_error *error)
{
	*options = (struct record_options){ .words = argv, .sampling.clock = CLOCK_MONOTONIC };
	if (!(options->events = hc_events_new(error)) ||
	    !(options->triggers = hc_events_new(error)) ||
	    read_words(options, argc, argv, error) < 0)
		return -1;
	if (options->help)
		return 0;
	if (options->triggers->list.count)
		options->rotation.cause = ROTATE_ON_SIGNAL;
	options->rotation.stamp_last |= options->rotation.cause != ROTATE_NEVER;
	if (!options->events->list.count && record_add_default_event(options->events, error) < 0)
		return -1;
	if (record_set_attributes(options, error) < 0)
		return -1;

	const char *conflict = find_conflict(options);

	return conflict ? error_set(error, EINVAL, "%s", conflict) : 0;
}

void record_options_free(struct record_options *options)
{
	hc_events_free(TAKE(options->events));
	hc_events_free(TAKE(options->triggers));
}

int record_check(int argc, char **argv, const char **program, struct hc_error *error)
{
	CLEANUP(record_options_free) struct record_options options;

	if (record_options_parse(&options, argc, argv, error) < 0)
		return -1;
	*program = options.command ? options.command[0] : NULL;
	if (options.help || options.dry_run)
		return error_set(error, EINVAL, "%s records nothing; leave it out",
				 options.help ? "--help" : "--dry-run");
	if (options.control)
		return error_set(error, EINVAL,
				 "--control would cut the session off from the daemon; use the "
				 "FIFOs in its directory");
	if (options.output && strcmp(options.output, "-") == 0)
		return error_set(error, EINVAL,
				 "-o - would write into the session's log; give a file");
	return 0;
}
