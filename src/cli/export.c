/* hindcast export: a selection in another tool's format. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/suggest.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/question.h"
#include "render/answer.h"
#include "render/folded.h"
#include "render/perfdata.h"

/* Writes the answer and returns an exit status. */
typedef int exporter(struct question *question, FILE *stream);

struct settings {
	exporter *export;
	const char *output;
};

/* The event with the most samples, and time spent blocked only if there is nothing else. */
static uint32_t choose_event(const struct profile *profile)
{
	uint32_t chosen = 0;
	uint64_t most = 0;

	for (uint32_t i = 0; i < profile->events.count; i++) {
		const struct profile_event *event = &profile->events.items[i];

		if (event->total.samples > most &&
		    strcmp(profile_text(profile, event->name), OFF_CPU_EVENT) != 0) {
			most = event->total.samples;
			chosen = i;
		}
	}
	if (profile->events.count > 1)
		cli_warn("this format holds one event, so it has only %s of the %u recorded; "
			 "choose with --only-event",
			 profile_text(profile, profile->events.items[chosen].name),
			 profile->events.count);
	return chosen;
}

static void print_coverage(const struct coverage *coverage)
{
	fputs("hindcast: exporting ", stderr);
	answer_print_range(coverage, stderr);
	answer_print_losses(coverage, "hindcast: lost: ", stderr);
}

static int export_folded(struct question *question, FILE *stream)
{
	AUTO_PROFILE struct profile profile = folded_profile();
	struct hc_error error;

	if (profile_build(&profile, question->source, &question->selection, &error) < 0)
		return cli_fail(&error);
	print_coverage(&profile.coverage);
	if (profile.rows.count == 0)
		return question_explain_nothing(question, "samples");
	if (folded_print(&profile, choose_event(&profile), stream, &error) < 0)
		return cli_fail(&error);
	return EXIT_SUCCESS;
}

static int export_perfdata(struct question *question, FILE *stream)
{
	CLEANUP(coverage_free) struct coverage coverage = { 0 };
	int file = fileno(stream);
	struct hc_error error;
	struct stat status;
	bool is_file = stream != stdout && fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
		       !(fcntl(file, F_GETFL) & O_APPEND);

	if (isatty(file))
		return cli_misuse("perf.data is not for a terminal; add -o FILE, or a pipe");
	if (is_file)
		fchmod(file, 0600);

	int found = perfdata_export(question->source, &question->selection, file, !is_file,
				    &coverage, &error);

	if (found < 0)
		return cli_fail(&error);
	print_coverage(&coverage);
	return found ? EXIT_SUCCESS : question_explain_nothing(question, "samples");
}

static const struct {
	const char *name;
	exporter *export;
} formats[] = {
	{ "folded", export_folded },
	{ "perf.data", export_perfdata },
};

static int set_format(const char *text, void *field, struct hc_error *error)
{
	struct suggestion suggestion = { .typed = text };
	AUTO_BUFFER struct buffer choices = { 0 };

	for (size_t i = 0; i < LENGTH(formats); i++) {
		if (strcmp(formats[i].name, text) == 0) {
			*(exporter **)field = formats[i].export;
			return 0;
		}
		suggestion_offer(&suggestion, formats[i].name);
		buffer_printf(&choices, " %s", formats[i].name);
	}
	return error_set(error, EINVAL, "unknown format '%s'%s; choose from:%s", text,
			 suggestion_hint(&suggestion, ""), buffer_text(&choices));
}

static const struct option_spec options[] = {
	{ "format", 0, "FORMAT", set_format, offsetof(struct settings, export), "what to write" },
	{ "output", 'o', "FILE", option_text, offsetof(struct settings, output),
	  "where to write it (standard output)" },
	{ 0 },
};

static const struct usage usage = {
	.command = "export",
	.synopsis = "--format FORMAT [OPTION...]",
	.description =
		"Writes samples in another tool's format:\n"
		"  folded     a line for each stack, 'comm;root;...;leaf COUNT', for flame graphs\n"
		"  perf.data  each sample, for perf and hotspot, which need the "
		"binaries\n" QUESTION_HELP,
	.examples = "  hindcast export --format folded --at 03:12 --container api -o api.folded\n"
		    "  hindcast export --format folded --since 1h | flamegraph.pl >hour.svg\n"
		    "  hindcast export --format perf.data --at 03:12 -o perf.data && perf report\n",
};

static int export_to(struct question *question, const struct settings *settings)
{
	AUTO_OUTPUT struct output output = { 0 };
	struct hc_error error;

	if (output_open(&output, settings->output, question->input, &error) < 0)
		return cli_fail(&error);

	int status = settings->export(question, output.stream);

	if (status == EXIT_SUCCESS && output_finish(&output, &error) < 0)
		return cli_fail(&error);
	return status;
}

int command_export(int argc, char **argv)
{
	struct settings settings = { .output = "-" };
	AUTO_QUESTION struct question question = { .without_containers = true };
	const struct option_group groups[] = {
		{ "Options", options, &settings },
		QUESTION_OPTION_GROUPS(&question),
		{ "Debug info", question_debug_options, &question },
		{ 0 },
	};

	options_parse(&usage, groups, argc, argv);
	if (!settings.export)
		return cli_misuse("export needs a format; add --format %s", formats[0].name);
	/* That format holds addresses, which its reader names. */
	question.without_debug_info |= settings.export == export_perfdata;

	int status = question_open(&question);

	return status == EXIT_SUCCESS ? export_to(&question, &settings) : status;
}
