/* hindcast snapshot: a selection as one portable file. */
#include "export/snapshot.h"

#include <ctype.h>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/question.h"
#include "perfrecord/ring_copy.h"
#include "render/answer.h"
#include "settings/base_path.h"

struct settings {
	const char *output;
	const char *session;
};

static const struct option_spec options[] = {
	{ "output", 'o', "FILE", option_text, offsetof(struct settings, output),
	  "where to write it; - is standard output" },
	{ "session", 0, "NAME", option_text, offsetof(struct settings, session),
	  "all that this --overwrite session holds, as perf.data" },
	{ 0 },
};

static const struct usage usage = {
	.command = "snapshot",
	.synopsis = "-o FILE [OPTION...]",
	.description =
		"Saves the selected samples and threads, with their function names, as one file\n"
		"that every command reads with -i, on any machine.\n" QUESTION_HELP,
	.examples = "  hindcast snapshot --at 03:12 --window 10m -o incident.hindcast\n"
		    "  hindcast snapshot --since 1h --container api -o api.hindcast\n"
		    "  hindcast snapshot --session sched -o sched.data\n"
		    "  hindcast report -i api.hindcast --by symbol\n",
};

static int save_history(struct question *question, const char *path)
{
	AUTO_OUTPUT struct output output = { 0 };
	AUTO_SNAPSHOT struct snapshot snapshot = { 0 };
	struct hc_error error;

	question->live.fields.all = true;

	int status = question_open(question);

	if (status != EXIT_SUCCESS)
		return status;
	question->selection.off_cpu_on_request = false;
	if (output_open(&output, path, question->input, &error) < 0)
		return cli_fail(&error);
	if (isatty(fileno(output.stream)))
		return cli_misuse("a snapshot is not for a terminal; give -o a file");
	struct scan scan = question_scan(question);

	snapshot_scan(&scan, &snapshot, &question->selection, fileno(output.stream), path);
	if (scan_run(&scan, &error) < 0 || output_finish(&output, &error) < 0)
		return cli_fail(&error);
	fprintf(stderr, "hindcast: saved %s sample%s and %s thread%s of ",
		answer_count(snapshot.samples).text, snapshot.samples == 1 ? "" : "s",
		answer_count(snapshot.threads).text, snapshot.threads == 1 ? "" : "s");
	answer_print_range(&snapshot.coverage, stderr);
	answer_print_losses(&snapshot.coverage, "hindcast: lost: ", stderr);
	if (question->selection.symbols.count && question->source->is_store)
		cli_warn("with --symbol no waits are saved; to have them, select when you read the "
			 "file");
	return snapshot.samples ? EXIT_SUCCESS : question_explain_nothing(question, "samples");
}

static bool selects_anything(const struct question *question)
{
	return question->since || question->until || question->at || question->window_ns ||
	       selectors_count(&question->selectors);
}

/* Returns an exit status. */
static int check_session(const struct question *question)
{
	if (selects_anything(question))
		return cli_misuse("--session saves whole rings; select when you read the file");
	if (question->input || question->live.events.count)
		return cli_misuse("--session and %s each name a source; give only one",
				  question->input ? "-i" : "-e");
	if (question->debug.lines || question->debug.places.directory_count)
		return cli_misuse("--session saves addresses; give --inline and --debug-dir when "
				  "you read the file");
	return question_check_live(question);
}

static int copy_rest(int source, const struct output *output, struct hc_error *error)
{
	char bytes[64 * 1024];

	for (ssize_t size; (size = read(source, bytes, sizeof(bytes))) != 0;)
		if (size < 0 || file_write(fileno(output->stream), bytes, (size_t)size) < 0)
			return error_system(error, "cannot write %s", output->path);
	return 0;
}

static int save_session(const struct question *question, const struct settings *settings)
{
	AUTO_OUTPUT struct output output = { 0 };
	AUTO_BUFFER struct buffer directory = { 0 };
	char base[PATH_MAX];
	struct hc_error error;

	if (check_session(question) != EXIT_SUCCESS)
		return EXIT_USAGE;
	if (base_locate(question->config, question->base, base, &error) < 0 ||
	    output_open(&output, settings->output, NULL, &error) < 0)
		return cli_fail(&error);
	if (isatty(fileno(output.stream)))
		return cli_misuse("a snapshot is not for a terminal; give -o a file");
	buffer_printf(&directory, "%s/session-", base);
	for (const char *letter = settings->session; *letter; letter++)
		buffer_printf(&directory, "%c", tolower((unsigned char)*letter));

	AUTO_CLOSE int copy = ring_copy_fetch(buffer_text(&directory), &error);

	if (copy < 0)
		error_prefix(&error, "cannot copy the session %s", settings->session);
	if (copy < 0 || copy_rest(copy, &output, &error) < 0 || output_finish(&output, &error) < 0)
		return cli_fail(question_complete_advice(question, &error));
	cli_warn("saved the rings of the session %s", settings->session);
	return EXIT_SUCCESS;
}

int command_snapshot(int argc, char **argv)
{
	struct settings settings = { 0 };
	AUTO_QUESTION struct question question = { .with_progress = true };
	const struct option_group groups[] = {
		{ "Options", options, &settings },
		QUESTION_OPTION_GROUPS(&question),
		QUESTION_LIVE_GROUPS(&question),
		{ "Debug info", question_debug_options, &question },
		{ 0 },
	};

	options_parse(&usage, groups, argc, argv);
	if (!settings.output)
		return cli_misuse("snapshot needs somewhere to write; add -o FILE");
	return settings.session ? save_session(&question, &settings)
				: save_history(&question, settings.output);
}
