/* hindcast stat: counters and cgroup files, as a tree with self and total. */
#include "render/stat.h"

#include "analysis/readings/tally_scan.h"
#include "base/clock.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/question.h"
#include "collect/cgroups/gauge_table.h"
#include "collect/counters/counters.h"
#include "fleet/source.h"
#include "render/text_table.h"
#include "sources/counting_source.h"

#define SHORTEST_INTERVAL_NS (10 * MILLISECOND)

struct settings {
	bool json;
	uint64_t depth;
	const char *sort;
	char events[RULE_TEXT_SIZE];
	bool cache;
	struct counting_options counting;
	struct question question;
	size_t printed; /* tallies */
	size_t rows;
};

static int add_events(const char *text, void *field, struct hc_error *error)
{
	char *events = field;
	size_t length = strlen(events);

	if (length + 1 + strlen(text) >= RULE_TEXT_SIZE)
		return error_set(error, E2BIG, "the names take more than %d bytes; give fewer",
				 RULE_TEXT_SIZE - 1);
	snprintf(events + length, RULE_TEXT_SIZE - length, "%s%s", length ? "," : "", text);
	return counters_check(events, error);
}

/* perf stat takes a bare number of milliseconds. */
static int set_interval(const char *text, void *field, struct hc_error *error)
{
	char with_unit[64];

	snprintf(with_unit, sizeof(with_unit), "%sms", text);
	if (option_duration(*text && !text[strspn(text, "0123456789")] ? with_unit : text, field,
			    error) < 0)
		return -1;
	if (*(int64_t *)field < SHORTEST_INTERVAL_NS)
		return error_set(error, EINVAL, "%s is too short; the least is %s", text,
				 duration_format(SHORTEST_INTERVAL_NS).text);
	return 0;
}

static int set_key(const char *text, void *field, struct hc_error *error)
{
	*(bool *)field = true;
	if (strcmp(text, "host") == 0)
		return 0;
	return error_set(error, EINVAL,
			 "stat is by cgroup, and the one key to add is host, not '%s'", text);
}

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
	{ "interval", 'I', "DURATION", set_interval, FIELD(counting.interval_ns),
	  "an answer for each stretch of this length" },
	{ "depth", 0, "LEVELS", option_count, FIELD(depth),
	  "charge cgroups further down to their ancestors" },
	{ "by", 0, "host", set_key, FIELD(question.selection.hosts_apart),
	  "a tree for each host of a fleet, not their sum" },
	{ "sort", 0, "MEASURE", option_text, FIELD(sort),
	  "among siblings, the largest total first" },
	{ "json", 0, NULL, option_flag, FIELD(json), "a JSON object in place of each table" },
	{ 0 },
};

static const struct option_spec live_options[] = {
	{ "event", 'e', "EVENT,...", add_events, FIELD(events),
	  "count these from now until Ctrl-C" },
	{ "cache", 0, NULL, option_flag, FIELD(cache),
	  "cache occupancy and bandwidth of each --cgroup" },
	{ "resctrl", 0, "DIR", option_text, FIELD(counting.monitoring.resctrl),
	  "where that is mounted, for --cache" },
	{ "duration", 'd', "DURATION", option_duration, FIELD(counting.duration_ns),
	  "stop after this long" },
	{ OPTION_COMMAND, 0, "COMMAND...", NULL, FIELD(counting.command),
	  "run this, and stop when it ends" },
	{ 0 },
};

static const struct usage usage = {
	.command = "stat",
	.synopsis = "[OPTION...] [-- COMMAND...]",
	.description =
		"Shows what each cgroup used: the total with all below it, and its self. From "
		"history\n"
		"that is CPU, throttling, memory, I/O, pressure and what [monitor-NAME] counted;\n"
		"--only-event picks measures. With any live option it counts from now, and --pid "
		"gives\n"
		"a process a row of its own.\n" QUESTION_HELP,
	.examples = "  hindcast stat --at 03:12 --depth 2\n"
		    "  hindcast stat --since 10m -I 1m --container api\n"
		    "  sudo hindcast stat -e cycles,instructions --cgroup /kubepods.slice -I 1s\n"
		    "  sudo hindcast stat -e cpu-clock,page-faults --json -- make\n",
};

static int print_as_is(const struct tally *tally, struct settings *settings, struct hc_error *error)
{
	if (settings->printed++ && !settings->json)
		putchar('\n');
	settings->rows += tally->nodes.count;
	return settings->json ? stat_print_json(tally, stdout, error)
			      : stat_print(tally, settings->question.selection.events.count > 0,
					   terminal_width(stdout), stdout, error);
}

/* By its measure's name or its title in the table. The count of columns if there is none. */
static size_t find_column(const struct tally *tally, const char *name, struct buffer *choices)
{
	size_t index = 0;

	array_for_each(column, &tally->columns) {
		const struct gauge_info *gauge = gauge_find(column->name);

		if (strcmp(column->name, name) == 0 ||
		    (gauge && gauge->title && strcmp(gauge->title, name) == 0))
			break;
		if (!column->domain)
			buffer_printf(choices, " %s", column->name);
		index++;
	}
	return index;
}

static int print(const struct tally *tally, void *context, struct hc_error *error)
{
	struct settings *settings = context;

	if (!settings->sort || !tally->nodes.count)
		return print_as_is(tally, settings, error);

	AUTO_BUFFER struct buffer choices = { 0 };
	size_t column = find_column(tally, settings->sort, &choices);
	struct tally sorted = *tally;

	/* A monitor may have stopped before a later interval. */
	if (column == tally->columns.count)
		return settings->rows ? print_as_is(tally, settings, error)
				      : error_set(error, EINVAL,
						  "--sort: there is no measure '%s'; choose from%s",
						  settings->sort, buffer_text(&choices));

	int result = tally_sort(&sorted, column) ? print_as_is(&sorted, settings, error)
						 : error_memory(error);

	array_free(&sorted.nodes);
	array_free(&sorted.values);
	return result;
}

/* One tally, or with `interval_ns` one for each. */
static int read_and_print(struct settings *settings, int64_t interval_ns, struct hc_error *error)
{
	const struct selection *selection = &settings->question.selection;
	struct scan scan = question_scan(&settings->question);
	AUTO_TALLY struct tally tally = { 0 };

	if (interval_ns)
		tally_scan_steps(&scan, selection, interval_ns, print, settings);
	else
		tally_scan(&scan, &tally, selection);
	if (scan_run(&scan, error) < 0)
		return -1;
	return interval_ns ? 0 : print(&tally, settings, error);
}

static int show_recorded(struct settings *settings)
{
	struct question *question = &settings->question;
	int64_t interval_ns = settings->counting.interval_ns;
	struct hc_error error;

	if (question->selection.pids.count)
		return cli_misuse(
			"only cgroups are counted in history; for a process, add -e EVENT "
			"to count live, or see `hindcast report --pid`");
	if (question->fleet && fleet_check_step(interval_ns, &error) < 0)
		return cli_misuse("-I: %s", error.message);
	question->with_progress = !interval_ns;

	int status = question_open(question);

	if (status != EXIT_SUCCESS)
		return status;
	if (read_and_print(settings, interval_ns, &error) < 0)
		return cli_fail(&error);
	return settings->rows ? EXIT_SUCCESS : question_explain_nothing(question, "readings");
}

static bool add_rule(struct settings *settings, const char *cgroup, pid_t pid, unsigned depth)
{
	struct monitor_rule rule = { .pid = pid, .depth = depth, .cache = settings->cache };

	snprintf(rule.cgroup, sizeof(rule.cgroup), "%s", cgroup);
	memcpy(rule.events, settings->events, sizeof(rule.events));
	return array_append(&settings->counting.rules, rule);
}

/* Processes alone are shown alone. Beside a tree of cgroups, they are its leaves. */
static bool make_rules(struct settings *settings)
{
	struct selection *selection = &settings->question.selection;
	bool by_label =
		selection->containers.count || selection->pods.count || selection->units.count;
	bool wants_tree =
		!selection->pids.count || selection->cgroups.count || by_label || selection->levels;
	unsigned depth = by_label ? ANY_DEPTH : (unsigned)MIN(settings->depth, ANY_DEPTH);
	bool made = !wants_tree || selection->cgroups.count || add_rule(settings, "/", 0, depth);

	for (size_t index = 0; index < selection->cgroups.count; index++)
		made &= add_rule(settings, selection->cgroups.items[index], 0, depth);
	for (size_t index = 0; index < selection->pids.count; index++)
		made &= add_rule(settings, "", selection->pids.items[index], 0);
	if (wants_tree)
		selection->pids.count = 0;
	if (!settings->events[0] && !settings->cache)
		settings->counting.monitoring.scope =
			selection->cgroups.count == 1 ? selection->cgroups.items[0] : "/";
	settings->counting.names_containers = by_label;
	return made;
}

static int check_live(const struct settings *settings)
{
	const struct question *question = &settings->question;
	const struct selection *selection = &question->selection;

	if (question->input || question->fleet || question->base || question->config ||
	    question->since || question->until || question->at || question->window_ns)
		return cli_misuse("-e, --cache, --duration and a command count from now, with no "
				  "other source or range; among what was recorded, choose with "
				  "--only-event");
	if (selection->pids.count && !settings->events[0] && !settings->cache)
		return cli_misuse("a process has no cgroup files; add -e EVENT");
	for (size_t index = 0; index < selection->pids.count; index++)
		if (selection->pids.items[index] == 0)
			return cli_misuse(
				"--pid: 0 is not a process; give the id of a running one");
	return EXIT_SUCCESS;
}

static void warn(const char *message, void *context UNUSED)
{
	cli_warn("%s", message);
}

static int show_live(struct settings *settings)
{
	struct question *question = &settings->question;
	struct counting_options *counting = &settings->counting;
	struct hc_error error;

	if (check_live(settings) != EXIT_SUCCESS)
		return EXIT_USAGE;
	question->selection.until = AFTER_ALL_TIME;
	counting->monitoring.notify = warn;
	counting->spare_output = settings->json;
	if (!make_rules(settings))
		error_memory(&error);
	else
		question->source = counting_source_open(counting, &error);

	if (!question->source)
		return cli_fail(&error);
	if (!counting->duration_ns && !counting->command && !counting->interval_ns &&
	    isatty(STDERR_FILENO))
		cli_warn("counting; press Ctrl-C to end");
	do {
		if (read_and_print(settings, 0, &error) < 0)
			return cli_fail(&error);
	} while (fflush(stdout) == 0 && !ferror(stdout) &&
		 !counting_source_has_ended(question->source));
	return settings->rows ? EXIT_SUCCESS : question_explain_nothing(question, "readings");
}

static int show(struct settings *settings)
{
	struct selection *selection = &settings->question.selection;
	const struct counting_options *counting = &settings->counting;

	if (selection->processes.count)
		return cli_misuse("stat counts a process by its id; give --pid \"$(pidof NAME)\" "
				  "and -e EVENT, or see `hindcast report --process`");
	if (selection->tids.count || selection->comms.count || selection->symbols.count)
		return cli_misuse("stat counts cgroups and whole processes; for %s, see `hindcast "
				  "report`",
				  selection->tids.count    ? "--tid"
				  : selection->comms.count ? "--comm"
							   : "--symbol");
	if (counting->monitoring.resctrl && !settings->cache)
		return cli_misuse("--resctrl is for --cache; add that, or leave it out");
	selection->levels = settings->depth < UINT_MAX ? (unsigned)settings->depth + 1 : 0;
	return settings->events[0] || settings->cache || counting->duration_ns || counting->command
		       ? show_live(settings)
		       : show_recorded(settings);
}

int command_stat(int argc, char **argv)
{
	struct settings settings = { .depth = UINT64_MAX,
				     .question = { .without_debug_info = true,
						   .inventory.of_readings = true } };
	const struct option_group groups[] = {
		{ "Options", options, &settings },
		QUESTION_OPTION_GROUPS(&settings.question),
		{ NULL, question_fleet_options, &settings.question },
		{ "Live", live_options, &settings },
		{ 0 },
	};

	options_parse(&usage, groups, argc, argv);

	int status = show(&settings);

	question_close(&settings.question);
	array_free(&settings.counting.rules);
	return status;
}
