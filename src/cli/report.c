/* hindcast report: where the samples went. */
#include "render/report.h"

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/question.h"
#include "render/answer.h"
#include "render/text_table.h"

#define DEFAULT_KEYS "cgroup,comm,symbol"

enum {
	TERMINAL_LIMIT = 30
};

struct settings {
	const char *by;
	const char *sum;
	int64_t interval_ns;
	bool children;
	bool json;
	uint64_t limit;
};

static const struct option_spec options[] = {
	{ "by", 0, "KEY,...", option_text, offsetof(struct settings, by),
	  "what to group by (" DEFAULT_KEYS ")" },
	{ "children", 0, NULL, option_flag, offsetof(struct settings, children),
	  "also count what each function called" },
	{ "sum", 0, "FIELD", option_text, offsetof(struct settings, sum),
	  "also add up this field, and sort by it" },
	{ "interval", 'I', "DURATION", option_duration, offsetof(struct settings, interval_ns),
	  "a report for each such stretch, as it ends" },
	{ "limit", 'n', "ROWS", option_count, offsetof(struct settings, limit),
	  "at most this many; 0 for all (30 on a terminal)" },
	{ "json", 0, NULL, option_flag, offsetof(struct settings, json),
	  "one JSON object in place of the table" },
	{ 0 },
};

static const struct usage usage = {
	.command = "report",
	.synopsis = "[OPTION...] [-- COMMAND...]",
	.description =
		"Shows where the samples went, weighed by their periods. The keys are cgroup,\n"
		"container, pod, unit, process, comm, pid, tid, cpu, event, binary, build-id,\n"
		"symbol, line, host, time:DURATION and field:NAME.\n" QUESTION_HELP,
	.examples = "  hindcast report --at 03:12 --by container\n"
		    "  hindcast report --since 1h --container api --by symbol --children\n"
		    "  hindcast report --cgroup '/kubepods.slice/*' --by time:10s,pod --json\n"
		    "  hindcast report -e block:block_rq_issue --by field:dev,cgroup --sum bytes "
		    "-I 1s\n",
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

/* One report, or those of intervals. */
struct series {
	const struct settings *settings;
	uint64_t reports;
	uint64_t rows;
	bool has_sum;
};

static int print_next(struct profile *profile, void *context, struct hc_error *error)
{
	struct series *series = context;

	if (series->reports++ && !series->settings->json)
		putchar('\n');
	series->rows += profile->rows.count;
	array_for_each(event, &profile->events)
		series->has_sum |= event->has_sum;
	profile_sort(profile);
	return print(profile, series->settings, error) < 0 ? -1 : answer_flush(stdout, error);
}

static int answer(struct question *question, struct profile *profile,
		  const struct settings *settings)
{
	struct series series = { .settings = settings };
	struct hc_error error;
	struct scan scan = question_scan(question);

	if (settings->interval_ns)
		profile_scan_intervals(&scan, profile, &question->selection, settings->interval_ns,
				       print_next, &series);
	else
		profile_scan(&scan, profile, &question->selection);
	if (scan_run(&scan, &error) < 0 ||
	    (!settings->interval_ns && print_next(profile, &series, &error) < 0))
		return error.code == EPIPE ? EXIT_SUCCESS : cli_fail(&error);
	if (series.rows && settings->sum && !series.has_sum)
		cli_warn("none of these samples has the field %s; `hindcast events` shows theirs",
			 settings->sum);
	return series.rows ? EXIT_SUCCESS : question_explain_nothing(question, "samples");
}

static void ask_for_needs(struct question *question, const struct profile *profile)
{
	question_fit(question, &profile->keys);
	question->reads_once = true;
	if (profile->summed)
		field_choice_add(&question->live.fields, profile->summed);
	if (!keys_have(&profile->keys, KEY_OF_FRAME))
		question->live.code = LIVE_NO_CODE;
	else if (profile->mode == PROFILE_LEAVES)
		question->live.code = LIVE_LEAVES;
}

int command_report(int argc, char **argv)
{
	struct settings settings = { .by = DEFAULT_KEYS, .limit = LIMIT_UNSET };
	AUTO_QUESTION struct question question = { 0 };
	AUTO_PROFILE struct profile profile = { 0 };
	const struct option_group groups[] = {
		{ "Options", options, &settings },
		QUESTION_ALL_GROUPS(&question),
		{ 0 },
	};
	struct hc_error error;

	options_parse(&usage, groups, argc, argv);
	if (keys_parse(settings.by, &profile.keys, &error) < 0)
		return cli_misuse("--by: %s", error.message);
	profile.mode = settings.children ? PROFILE_CHILDREN : PROFILE_LEAVES;
	if (settings.sum && settings.children)
		return cli_misuse("--sum does not go with --children; leave one out");
	if (settings.interval_ns && settings.interval_ns < MILLISECOND)
		return cli_misuse("--interval: the least is 1ms");
	profile.summed = settings.sum;
	if (settings.sum && has_prefix(settings.sum, FIELD_KEY))
		profile.summed += strlen(FIELD_KEY);
	question.with_progress = !settings.interval_ns;
	ask_for_needs(&question, &profile);
	return question_open(&question) ?: answer(&question, &profile, &settings);
}
