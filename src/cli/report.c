/* hindcast report: where the samples went. */
#include "render/report.h"

#include "cli/commands.h"
#include "cli/question.h"
#include "render/table.h"

#define DEFAULT_KEYS "cgroup,comm,symbol"
#define LIMIT_UNSET UINT64_MAX

enum {
	TERMINAL_LIMIT = 30
};

struct settings {
	const char *by;
	bool children;
	bool json;
	uint64_t limit;
};

static const struct option_spec options[] = {
	{ "by", 0, "KEY,...", option_text, offsetof(struct settings, by),
	  "what to group by (" DEFAULT_KEYS ")" },
	{ "children", 0, NULL, option_flag, offsetof(struct settings, children),
	  "also count what each function called" },
	{ "limit", 'n', "ROWS", option_count, offsetof(struct settings, limit),
	  "at most this many; 0 for all (30 on a terminal)" },
	{ "json", 0, NULL, option_flag, offsetof(struct settings, json),
	  "one JSON object in place of the table" },
	{ 0 },
};

static const struct usage usage = {
	.command = "report",
	.synopsis = "[OPTION...]",
	.description =
		"Shows where the samples went, weighed by their periods. The keys are cgroup,\n"
		"container, pod, unit, process, comm, pid, tid, cpu, event, binary, symbol, line,\n"
		"host and time:DURATION.\n" QUESTION_HELP,
	.examples = "  hindcast report --at 03:12 --by container\n"
		    "  hindcast report --since 1h --container api --by symbol --children\n"
		    "  hindcast report --cgroup '/kubepods.slice/*' --by time:10s,pod --json\n",
};

static int print(const struct profile *profile, const struct settings *settings,
		 struct hc_error *error)
{
	size_t width = terminal_width(stdout);
	uint64_t limit = settings->limit;

	/* The first rows of a timeline are not its most telling, so it is shown whole. */
	if (limit == LIMIT_UNSET)
		limit = width && !settings->json && !profile->keys.step_ns ? TERMINAL_LIMIT : 0;
	if (settings->json)
		return report_print_json(profile, limit, stdout, error);
	return report_print(profile, limit, width, stdout, error);
}

int command_report(int argc, char **argv)
{
	struct settings settings = { .by = DEFAULT_KEYS, .limit = LIMIT_UNSET };
	AUTO_QUESTION struct question question = { .with_progress = true };
	AUTO_PROFILE struct profile profile = { 0 };
	const struct option_group groups[] = {
		{ "Options", options, &settings },
		QUESTION_OPTION_GROUPS(&question),
		{ NULL, question_fleet_options, &question },
		QUESTION_LIVE_GROUPS(&question),
		{ "Debug info", question_debug_options, &question },
		{ 0 },
	};
	struct hc_error error;

	options_parse(&usage, groups, argc, argv);
	if (keys_parse(settings.by, &profile.keys, &error) < 0)
		return cli_misuse("--by: %s", error.message);
	profile.mode = settings.children ? PROFILE_CHILDREN : PROFILE_LEAVES;
	question_fit(&question, &profile.keys);
	question.reads_once = true;
	if (!keys_have(&profile.keys, KEY_OF_FRAME))
		question.live.code = LIVE_NO_CODE;
	else if (!settings.children)
		question.live.code = LIVE_LEAVES;

	int status = question_open(&question);

	if (status != EXIT_SUCCESS)
		return status;
	if (profile_build(&profile, question.source, &question.selection, &error) < 0)
		return cli_fail(&error);
	profile_sort(&profile);
	if (print(&profile, &settings, &error) < 0)
		return cli_fail(&error);
	return profile.rows.count ? EXIT_SUCCESS : question_explain_nothing(&question, "samples");
}
