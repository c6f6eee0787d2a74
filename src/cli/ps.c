/* hindcast ps: the tasks that lived in a range. */
#include "render/ps.h"

#include "cli/commands.h"
#include "cli/question.h"
#include "render/text_table.h"

struct settings {
	bool json;
	uint64_t limit;
};

static const struct option_spec options[] = {
	{ "limit", 'n', "ROWS", option_count, offsetof(struct settings, limit),
	  "at most this many threads" },
	{ "json", 0, NULL, option_flag, offsetof(struct settings, json),
	  "one JSON object in place of the table" },
	{ 0 },
};

static const struct usage usage = {
	.command = "ps",
	.synopsis = "[OPTION...]",
	.description =
		"Lists the threads that lived in a range, exited ones too, with each exec and\n"
		"rename. --comm matches any name that a thread has had.\n" QUESTION_HELP,
	.examples = "  hindcast ps --at 03:12 --container api\n"
		    "  hindcast ps --since 1d --pid 4711\n"
		    "  hindcast ps --since 1h --comm 'cc1*' --json\n",
};

int command_ps(int argc, char **argv)
{
	struct settings settings = { 0 };
	AUTO_QUESTION struct question question = { .without_debug_info = true,
						   .live.code = LIVE_NO_CODE,
						   .with_progress = true };
	AUTO_TASK_LIST struct task_list lives = { 0 };
	const struct option_group groups[] = {
		{ "Options", options, &settings },
		QUESTION_OPTION_GROUPS(&question),
		QUESTION_LIVE_GROUPS(&question),
		{ 0 },
	};
	struct hc_error error;

	options_parse(&usage, groups, argc, argv);
	if (question.selection.events.count)
		return cli_misuse("--only-event selects samples, and ps lists tasks; leave it out");
	if (question.selection.symbols.count)
		return cli_misuse("--symbol selects stacks, and ps lists tasks; see `hindcast "
				  "report --by pid,tid,comm --symbol`");

	int status = question_open(&question);

	if (status != EXIT_SUCCESS)
		return status;

	struct scan scan = question_scan(&question);

	task_list_scan(&scan, &lives, &question.selection);
	if (scan_run(&scan, &error) < 0)
		return cli_fail(&error);

	int result = settings.json ? ps_print_json(&lives, settings.limit, stdout, &error)
				   : ps_print(&lives, settings.limit, terminal_width(stdout),
					      stdout, &error);

	if (result < 0)
		return cli_fail(&error);
	return lives.rows.count ? EXIT_SUCCESS : question_explain_nothing(&question, "tasks");
}
