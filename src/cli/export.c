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

/* A format has either the first two functions, or the third. */
struct format {
	const char *name;
	/* One of sums: the profile that it needs, and its writer. */
	struct profile (*profile)(void);
	int (*write)(const struct profile *profile, FILE *stream, struct hc_error *error);
	/* One of single samples is written by an analysis. */
	void (*scan)(struct scan *scan, const struct selection *selection, FILE *stream,
		     struct coverage *coverage, bool *found);
	const char *binary; /* what to call it, if it is not for a terminal */
	bool has_containers;
	bool has_addresses; /* which its reader names */
};

struct settings {
	const struct format *format;
	const char *output;
};

static int write_folded(const struct profile *profile, FILE *stream, struct hc_error *error)
{
	uint32_t event = profile_main_event(profile);

	if (profile->events.count > 1)
		cli_warn("this format holds one event, so it has only %s of the %u recorded; "
			 "choose with --only-event",
			 profile_text(profile, profile->events.items[event].name),
			 profile->events.count);
	return folded_print(profile, event, stream, error);
}

static void scan_perfdata(struct scan *scan, const struct selection *selection, FILE *stream,
			  struct coverage *coverage, bool *found)
{
	int file = fileno(stream);
	struct stat status;
	bool is_file = stream != stdout && fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
		       !(fcntl(file, F_GETFL) & O_APPEND);

	if (is_file)
		fchmod(file, 0600);
	perfdata_export_scan(scan, selection, file, !is_file, coverage, found);
}

static const struct format formats[] = {
	{ "folded", folded_profile, .write = write_folded },
	{ "perf.data", .scan = scan_perfdata, .binary = "perf.data", .has_addresses = true },
	{ "perfetto", .scan = perfetto_export_scan },
	{ "pprof", pprof_profile, pprof_write, .binary = "pprof's format", .has_containers = true },
	{ "speedscope", speedscope_profile, .write = speedscope_write },
};

static int set_format(const char *text, void *field, struct hc_error *error)
{
	struct suggestion suggestion = { .typed = text };
	AUTO_BUFFER struct buffer choices = { 0 };

	for (size_t i = 0; i < LENGTH(formats); i++) {
		if (strcmp(formats[i].name, text) == 0) {
			*(const struct format **)field = &formats[i];
			return 0;
		}
		suggestion_offer(&suggestion, formats[i].name);
		buffer_printf(&choices, " %s", formats[i].name);
	}
	return error_set(error, EINVAL, "unknown format '%s'%s; choose from:%s", text,
			 suggestion_hint(&suggestion, ""), buffer_text(&choices));
}

static const struct option_spec options[] = {
	{ "format", 0, "FORMAT", set_format, offsetof(struct settings, format), "what to write" },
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

static int export_to(struct question *question, const struct format *format, const char *path)
{
	AUTO_OUTPUT struct output output = { 0 };
	AUTO_PROFILE struct profile profile =
		format->profile ? format->profile() : (struct profile){ 0 };
	struct hc_error error, notice;
	bool found = false;

	if (output_open(&output, path, question->input, &error) < 0)
		return cli_fail(&error);
	if (format->binary && isatty(fileno(output.stream)))
		return cli_misuse("%s is not for a terminal; add -o FILE, or a pipe",
				  format->binary);

	struct scan scan = question_scan(question);

	if (format->scan)
		format->scan(&scan, &question->selection, output.stream, &profile.coverage, &found);
	else
		profile_scan(&scan, &profile, &question->selection);
	if (scan_run(&scan, &error) < 0)
		return cli_fail(&error);
	found |= profile.rows.count > 0;
	fputs("hindcast: exporting ", stderr);
	answer_print_coverage(&profile.coverage, "hindcast: lost: ", stderr);
	/* An empty answer is written too: to pprof and speedscope, a file of no bytes is not one.
	 */
	if (format->write && !found)
		profile.why_empty = question_why_no_samples(question, &notice);
	if (format->write && format->write(&profile, output.stream, &error) < 0)
		return cli_fail(&error);
	if (!found && question_explain_nothing(question, "samples") != EXIT_SUCCESS)
		return EXIT_FAILURE;
	return output_finish(&output, &error) < 0 ? cli_fail(&error) : EXIT_SUCCESS;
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
	if (!settings.format)
		return cli_misuse("export needs a format; add --format %s", formats[0].name);
	if (question.fleet && settings.format->scan)
		return cli_misuse("this format holds each sample, and a fleet has only their sums; "
				  "choose folded, pprof or speedscope");
	question.without_debug_info |= settings.format->has_addresses;
	question.without_containers = !settings.format->has_containers;
	return question_open(&question) ?: export_to(&question, settings.format, settings.output);
}
