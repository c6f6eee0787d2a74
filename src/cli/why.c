/* hindcast why: where threads' time went when they were not running. */
#include "render/why/why.h"

#include "analysis/waits/breakdown_scan.h"
#include "cli/commands.h"
#include "cli/question.h"
#include "render/text_table.h"

struct settings {
	bool json;
	uint64_t limit;
};

static const struct option_spec options[] = {
	{ "limit", 'n', "ROWS", option_count, offsetof(struct settings, limit),
	  "every list, and whole stacks, with so many rows each; 0 for all" },
	{ "json", 0, NULL, option_flag, offsetof(struct settings, json),
	  "one JSON object in place of the text" },
	{ 0 },
};

static const struct usage usage = {
	.command = "why",
	.synopsis = "[OPTION...]",
	.description =
		"Says what held the selected threads up, and what changed against the period\n"
		"before. It splits their time into running, waiting for a CPU (behind whom),\n"
		"throttled and blocked (where, and woken by whom).\n" QUESTION_HELP,
	.examples = "  hindcast why --container api --at 03:12\n"
		    "  hindcast why --pid 4711 --since 30s\n"
		    "  hindcast why --cgroup /system.slice/db.service --since 1h --json\n",
};

int command_why(int argc, char **argv)
{
	struct settings settings = { .limit = WHY_ONE_SCREEN };
	AUTO_QUESTION struct question question = { .without_containers = true,
						   .with_progress = true };
	AUTO_BREAKDOWN struct breakdown breakdown = { 0 };
	const struct option_group groups[] = {
		{ "Options", options, &settings },
		QUESTION_OPTION_GROUPS(&question),
		{ "Debug info", question_debug_options, &question },
		{ 0 },
	};
	struct hc_error error;

	options_parse(&usage, groups, argc, argv);
	if (question.selection.events.count)
		return cli_misuse(
			"--only-event selects samples, and why reads waits; leave it out");
	if (breakdown_check(&question.selection, &error) < 0)
		return cli_misuse("%s", error.message);

	int status = question_open(&question);

	if (status != EXIT_SUCCESS)
		return status;

	struct scan scan = question_scan(&question);

	breakdown_scan(&scan, &breakdown, &question.selection);
	if (scan_run(&scan, &error) < 0)
		return cli_fail(&error);

	int result = settings.json ? why_print_json(&breakdown, settings.limit, stdout, &error)
				   : why_print(&breakdown, settings.limit, terminal_width(stdout),
					       stdout, &error);

	if (result < 0)
		return cli_fail(&error);
	if (settings.json && why_waits_are_missing(&breakdown))
		cli_warn("%s", why_waits_are_missing(&breakdown));
	return breakdown_is_empty(&breakdown) ? question_explain_nothing(&question, "waits")
					      : EXIT_SUCCESS;
}
