/* hindcast snapshot: a selection as one portable file. */
#include "query/snapshot.h"

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/question.h"
#include "render/answer.h"

struct settings {
	const char *output;
};

static const struct option_spec options[] = {
	{ "output", 'o', "FILE", option_text, offsetof(struct settings, output),
	  "where to write it; - is standard output" },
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
		    "  hindcast report -i api.hindcast --by symbol\n",
};

static int save_history(struct question *question, const char *path)
{
	AUTO_OUTPUT struct output output = { 0 };
	AUTO_SNAPSHOT struct snapshot snapshot = { 0 };
	struct hc_error error;
	int status = question_open(question);

	if (status != EXIT_SUCCESS)
		return status;
	question->selection.off_cpu_on_request = false;
	if (output_open(&output, path, question->input, &error) < 0)
		return cli_fail(&error);
	if (isatty(fileno(output.stream)))
		return cli_misuse("a snapshot is not for a terminal; give -o a file");
	if (snapshot_write(&snapshot, question->source, &question->selection, fileno(output.stream),
			   path, &error) < 0 ||
	    output_finish(&output, &error) < 0)
		return cli_fail(&error);
	fprintf(stderr, "hindcast: saved %s sample%s and %s thread%s of ",
		answer_count(snapshot.samples).text, snapshot.samples == 1 ? "" : "s",
		answer_count(snapshot.threads).text, snapshot.threads == 1 ? "" : "s");
	answer_print_range(&snapshot.coverage, stderr);
	answer_print_losses(&snapshot.coverage, "hindcast: lost: ", stderr);
	return snapshot.samples ? EXIT_SUCCESS : question_explain_nothing(question, "samples");
}

int command_snapshot(int argc, char **argv)
{
	struct settings settings = { 0 };
	AUTO_QUESTION struct question question = { 0 };
	const struct option_group groups[] = {
		{ "Options", options, &settings },
		QUESTION_OPTION_GROUPS(&question),
		{ 0 },
	};

	options_parse(&usage, groups, argc, argv);
	if (!settings.output)
		return cli_misuse("snapshot needs somewhere to write; add -o FILE");
	return save_history(&question, settings.output);
}
