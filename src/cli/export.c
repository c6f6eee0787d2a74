/* hindcast export: a selection in another tool's format. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/suggest.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/question.h"
#include "export/folded.h"
#include "export/perfdata.h"
#include "export/perfetto.h"
#include "export/pprof.h"
#include "export/speedscope.h"
#include "render/answer.h"

/* Writes the answer and returns an exit status. */
typedef int exporter(struct question *question, FILE *stream);

struct settings {
	exporter *export;
	const char *output;
};

static uint32_t choose_event(const struct profile *profile)
{
	uint32_t chosen = profile_main_event(profile);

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

	struct scan scan = question_scan(question);

	profile_scan(&scan, &profile, &question->selection);
	if (scan_run(&scan, &error) < 0)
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

	struct scan scan = question_scan(question);
	bool found = false;

	perfdata_export_scan(&scan, &question->selection, file, !is_file, &coverage, &found);
	if (scan_run(&scan, &error) < 0)
		return cli_fail(&error);
	print_coverage(&coverage);
	return found ? EXIT_SUCCESS : question_explain_nothing(question, "samples");
}

typedef int profile_writer(const struct profile *profile, FILE *stream, struct hc_error *error);

/* An empty answer is written too: in these formats, a file of no bytes is not one. */
static int export_profile(struct question *question, struct profile empty, profile_writer *put,
			  FILE *stream)
{
	AUTO_PROFILE struct profile profile = empty;
	struct hc_error error, notice;

	struct scan scan = question_scan(question);

	profile_scan(&scan, &profile, &question->selection);
	if (scan_run(&scan, &error) < 0)
		return cli_fail(&error);
	if (!profile.rows.count)
		profile.why_empty = question_why_no_samples(question, &notice);
	if (put(&profile, stream, &error) < 0)
		return cli_fail(&error);
	print_coverage(&profile.coverage);
	return profile.rows.count ? EXIT_SUCCESS : question_explain_nothing(question, "samples");
}

static int export_pprof(struct question *question, FILE *stream)
{
	if (isatty(fileno(stream)))
		return cli_misuse("pprof's format is not for a terminal; add -o FILE, or a pipe");
	return export_profile(question, pprof_profile(), pprof_write, stream);
}

static int export_speedscope(struct question *question, FILE *stream)
{
	return export_profile(question, speedscope_profile(), speedscope_write, stream);
}

static int export_perfetto(struct question *question, FILE *stream)
{
	CLEANUP(coverage_free) struct coverage coverage = { 0 };
	struct hc_error error;
	struct scan scan = question_scan(question);
	bool found = false;

	perfetto_export_scan(&scan, &question->selection, stream, &coverage, &found);
	if (scan_run(&scan, &error) < 0)
		return cli_fail(&error);
	print_coverage(&coverage);
	return found ? EXIT_SUCCESS : question_explain_nothing(question, "samples");
}

static const struct {
	const char *name;
	exporter *export;
} formats[] = {
	{ "folded", export_folded },         { "perf.data", export_perfdata },
	{ "perfetto", export_perfetto },     { "pprof", export_pprof },
	{ "speedscope", export_speedscope },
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
		"  folded      a line for each stack, 'comm;root;...;leaf COUNT', for flame "
		"graphs\n"
		"  perf.data   each sample, for perf and hotspot, which need the binaries\n"
		"  perfetto    threads, samples and counters on a timeline, for ui.perfetto.dev\n"
		"  pprof       stacks with cgroup labels, for pprof, Parca and Pyroscope\n"
		"  speedscope  stacks, for speedscope.app\n" QUESTION_HELP,
	.examples =
		"  hindcast export --format folded --at 03:12 --container api -o api.folded\n"
		"  hindcast export --format folded --since 1h | flamegraph.pl >hour.svg\n"
		"  hindcast export --format pprof -o cpu.pb.gz && go tool pprof -top cpu.pb.gz\n"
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
	AUTO_QUESTION struct question question = { .with_progress = true };
	const struct option_group groups[] = {
		{ "Options", options, &settings },
		QUESTION_ALL_GROUPS(&question),
		{ 0 },
	};

	options_parse(&usage, groups, argc, argv);
	if (!settings.export)
		return cli_misuse("export needs a format; add --format %s", formats[0].name);
	if (question.fleet &&
	    (settings.export == export_perfdata || settings.export == export_perfetto))
		return cli_misuse("this format holds each sample, and a fleet has only their sums; "
				  "choose folded, pprof or speedscope");
	/* That format holds addresses, which its reader names. */
	question.without_debug_info |= settings.export == export_perfdata;
	question.without_containers = settings.export != export_pprof;

	int status = question_open(&question);

	return status == EXIT_SUCCESS ? export_to(&question, &settings) : status;
}
