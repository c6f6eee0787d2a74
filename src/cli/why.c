/* hindcast why: where threads' time went when they were not running. */
#include "render/why.h"

#include "cli/commands.h"
#include "cli/question.h"
#include "render/table.h"

#define LIMIT_UNSET UINT64_MAX

enum {
	TEXT_LIMIT = 5
};

struct settings {
	bool json;
	uint64_t limit;
};

static const struct option_spec options[] = {
	{ "limit", 'n', "ROWS", option_count, offsetof(struct settings, limit),
	  "at most this many in each list; 0 for all (5, or all with --json)" },
	{ "json", 0, NULL, option_flag, offsetof(struct settings, json),
	  "one JSON object in place of the text" },
	{ 0 },
};

static const struct usage usage = {
	.command = "why",
	.synopsis = "[OPTION...]",
	.description =
		"Splits the time of the selected threads into running, waiting for a CPU (behind\n"
		"whom), throttled and blocked (where, and woken by whom), lists the longest "
		"stalls,\n"
		"and sets it against the period before.\n" QUESTION_HELP,
	.examples = "  hindcast why --container api --at 03:12\n"
		    "  hindcast why --pid 4711 --since 30s\n"
		    "  hindcast why --cgroup /system.slice/db.service --since 1h --json\n",
};

int command_why(int argc, char **argv)
{
	struct settings settings = { .limit = LIMIT_UNSET };
	AUTO_QUESTION struct question question = { .without_containers = true,
						   .with_progress = true,
						   .debug.waits = true };
	AUTO_EXPLANATION struct explanation explanation = { 0 };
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
	if (settings.limit == LIMIT_UNSET)
		settings.limit = settings.json ? 0 : TEXT_LIMIT;

	int status = question_open(&question);

	if (status != EXIT_SUCCESS)
		return status;
	if (explanation_build(&explanation, question.source, &question.selection, &error) < 0)
		return cli_fail(&error);

	int result = settings.json ? why_print_json(&explanation, settings.limit, stdout, &error)
				   : why_print(&explanation, settings.limit, terminal_width(stdout),
					       stdout, &error);

	if (result < 0)
		return cli_fail(&error);
	if (settings.json && explanation.basis != BASIS_WAITS && explanation.coverage.recorded_ns)
		cli_warn("waits were not recorded in this range, so blocked time, who held the CPU "
			 "and "
			 "stalls are missing; they take `waits = on` in [history], and BPF: see "
			 "`hindcast doctor`");
	return explanation_is_empty(&explanation) ? question_explain_nothing(&question, "waits")
						  : EXIT_SUCCESS;
}
