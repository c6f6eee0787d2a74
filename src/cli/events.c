/* hindcast events: each event in order of time. */
#include "render/events.h"

#include <signal.h>

#include "cli/commands.h"
#include "cli/question.h"

static const struct option_spec options[] = {
	{ "stacks", 'g', NULL, option_flag, offsetof(struct event_listing, with_stacks),
	  "each with its stack" },
	{ "limit", 'n', "EVENTS", option_count, offsetof(struct event_listing, limit),
	  "stop after this many" },
	{ "json", 0, NULL, option_flag, offsetof(struct event_listing, json),
	  "one JSON object a line" },
	{ 0 },
};

static const struct usage usage = {
	.command = "events",
	.synopsis = "[OPTION...] [-- COMMAND...]",
	.description =
		"Lists events in order of time, with their threads, cgroups and fields. Besides\n"
		"perf's events, -e takes uprobe:PATH:FUNCTION, kprobe:FUNCTION, and the same with\n"
		"uretprobe and kretprobe.\n" QUESTION_HELP,
	.examples = "  hindcast events -e sched:sched_process_exec\n"
		    "  hindcast events -e signal:signal_generate --filter 'sig == 9' --stacks\n"
		    "  hindcast events -e uprobe:/usr/bin/bash:readline --container api -d 10s\n"
		    "  hindcast events -i perf.data --json\n",
};

int command_events(int argc, char **argv)
{
	struct event_listing listing = { .stream = stdout };
	AUTO_QUESTION struct question question = { .reads_once = true, .live.fields.all = true };
	const struct option_group groups[] = {
		{ "Options", options, &listing },
		QUESTION_OPTION_GROUPS(&question),
		QUESTION_LIVE_GROUPS(&question),
		{ "Debug info", question_debug_options, &question },
		{ 0 },
	};
	struct hc_error error;

	options_parse(&usage, groups, argc, argv);
	question.live.code = listing.with_stacks ? LIVE_STACKS : LIVE_LEAVES_OF_SAMPLING;
	question.debug.places.local_only = !listing.with_stacks;

	int status = question_open(&question);

	if (status != EXIT_SUCCESS)
		return status;
	/* Only now, or a command would inherit it. */
	signal(SIGPIPE, SIG_IGN);

	struct scan scan = question_scan(&question);

	events_scan(&scan, &listing, &question.selection);
	if (scan_run(&scan, &error) < 0 && !listing.is_cut_short)
		return cli_fail(&error);
	return listing.count || listing.is_cut_short
		       ? EXIT_SUCCESS
		       : question_explain_nothing(&question, "events");
}
