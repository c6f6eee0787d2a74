/* hindcast status: health, time covered, gaps, losses and own cost. */
#include "base/times.h"
#include "cli/base_options.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "health/health_output.h"

struct invocation {
	struct place place;
	const char *since;
	bool json;
};

static const struct usage usage = {
	.command = "status",
	.synopsis = "[OPTION...]",
	.description =
		"Shows whether the recorder is well, what history covers and what it costs.\n"
		"Exits with 1 when something is wrong. It needs no running daemon.\n",
	.examples = "  sudo hindcast status\n"
		    "  sudo hindcast status --since 1d --json    with the losses of the last day\n",
};

#define FIELD(name) offsetof(struct invocation, name)

static const struct option_spec options[] = {
	{ "since", 0, "TIME", option_text, FIELD(since), "count losses from then (default 5m)" },
	{ "json", 0, NULL, option_flag, FIELD(json), "print one JSON object" },
	{ 0 },
};

int command_status(int argc, char **argv)
{
	struct invocation invocation = { .since = "5m" };
	const struct option_group groups[] = {
		{ "Options", place_options, &invocation.place },
		{ NULL, options, &invocation },
		{ 0 },
	};
	AUTO_HEALTH struct health health = { 0 };
	struct hc_error error;
	char base[PATH_MAX];
	int64_t since;

	options_parse(&usage, groups, argc, argv);
	if (time_parse(invocation.since, clock_wall(), &since, &error) < 0)
		return cli_misuse("--since: %s", error.message);
	if (since > clock_wall())
		return cli_misuse("--since: %s is in the future; give a time like 1h or 03:12",
				  time_format_local(since, 0).text);
	if (place_find_base(&invocation.place, base, &error) < 0 ||
	    health_assess(&health, base, since, &error) < 0)
		return cli_fail(&error);
	array_for_each(problem, &health.problems)
		base_options_complete_advice(&invocation.place, problem);
	if ((invocation.json ? health_print_json : health_print)(&health, stdout, &error) < 0)
		return cli_fail(&error);
	return health.problems.count ? EXIT_FAILURE : EXIT_SUCCESS;
}
