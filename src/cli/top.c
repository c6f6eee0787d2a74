/* hindcast top: the full-screen view, live or at any past time. */
#include "top/top.h"

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/question.h"
#include "daemon/daemon_status.h"
#include "session/temporary_history.h"
#include "sources/cached_source.h"
#include "sources/joined_source.h"
#include "sources/store_source.h"

#define LIVE_WINDOW_NS (5 * SECOND)
#define LONGEST_WINDOW_NS (3650 * DAY)

static const struct option_spec own_options[] = {
	{ "event", 'e', "EVENT", option_text, 0, "record this event by itself, daemon or not" },
	{ 0 },
};

static const struct usage usage = {
	.command = "top",
	.synopsis = "[OPTION...]",
	.description =
		"Shows the cgroup tree under a timeline, live or at any past time, and leads from\n"
		"there to processes, functions and callers. Press ? for the keys. With no daemon\n"
		"running it records by itself, within --cgroup, and keeps nothing afterwards.\n"
		"\nA TIME is like 5m (ago), 03:12, 'yesterday 03:12' or '2026-12-25 03:12'. "
		"Without\n"
		"one, --window is the length of the live window (5s).\n",
	.examples = "  sudo hindcast top\n"
		    "  sudo hindcast top --at 03:12 --cgroup /system.slice\n"
		    "  hindcast top -i incident.hindcast\n",
};

static bool names_a_time(const struct question *question)
{
	return question->at || question->since || question->until;
}

/* A daemon that cannot be asked, like another user's, is taken to keep history. */
static bool is_being_recorded(const char *base)
{
	CLEANUP(daemon_status_free) struct daemon_status status = { 0 };
	struct hc_error error;

	if (daemon_status_fetch(&status, base, &error) == 0)
		return status.max_size > 0;
	return error.code != ENOENT && error.code != ECONNREFUSED;
}

static int check_temporary_history(void *temporary, struct hc_error *error)
{
	return temporary_history_check(temporary, error) < 0 ? error_prefix(error, "Not recording")
							     : 0;
}

/* Returns an exit status. The `earlier` history, if there is one, comes first on the timeline. */
static int record_and_open(struct question *question, const char *event, struct source **earlier,
			   struct temporary_history *temporary, struct top_options *options)
{
	const struct patterns *scope = &question->selection.cgroups;
	struct hc_error error;

	if (scope->count > 1)
		return cli_misuse(
			"recording by itself, top takes one --cgroup; give one path or glob");
	if (temporary_history_start(temporary, scope->count ? scope->items[0] : NULL, event,
				    &error) < 0) {
		error_prefix(&error, "%s",
			     event ? "-e" : "no daemon is running, and top cannot record");
		options->notice = error;
		return *earlier ? question_open(question) : cli_fail(&error);
	}
	options->origin = "own recording";
	options->check = check_temporary_history;
	options->context = temporary;
	question->config = NULL;
	question->base = temporary->site.base;

	int status = question_open(question);

	if (status == EXIT_SUCCESS && *earlier &&
	    joined_source_wrap(&question->source, earlier, &error) < 0)
		return cli_fail(&error);
	return status;
}

static int open_source(struct question *question, const char *event,
		       struct temporary_history *temporary, struct top_options *options)
{
	AUTO_SOURCE struct source *earlier = NULL;
	char base[PATH_MAX];
	char path[STORE_PATH_SIZE];
	struct hc_error error;

	if (event &&
	    (question->input || question->base || question->config || names_a_time(question)))
		return cli_misuse(
			"-e records from now on, so it takes no other source and no time");
	if (event)
		return record_and_open(question, event, &earlier, temporary, options);
	if (question->input || names_a_time(question))
		return question_open(question);
	if (base_locate(question->config, question->base, base, &error) < 0)
		return cli_fail(&error);
	if (is_being_recorded(base))
		return question_open(question);
	if (store_locate(base, path, &error) == 0)
		earlier = store_source_open(path, &error);
	return record_and_open(question, NULL, &earlier, temporary, options);
}

/* `length_ns` is that of a --window without a time, or 0. */
static struct window first_window(const struct question *question, int64_t length_ns)
{
	struct store_span extent = recorded_extent(question->source);
	int64_t since = question->selection.since ?: extent.since;
	int64_t until = question->selection.until;

	if (!question->input && !names_a_time(question))
		return (struct window){ .length_ns = length_ns ?: LIVE_WINDOW_NS, .live = true };
	until = until == AFTER_ALL_TIME ? extent.until : MIN(until, INT64_MAX / 2);
	length_ns = MAX(length_ns ?: until - since, MILLISECOND);
	return (struct window){ .until = until, .length_ns = MIN(length_ns, LONGEST_WINDOW_NS) };
}

int command_top(int argc, char **argv)
{
	AUTO_TEMPORARY_HISTORY struct temporary_history temporary = { 0 };
	AUTO_QUESTION struct question question = { 0 };
	const char *event = NULL;
	const struct option_group groups[] = {
		{ "Options", own_options, &event },
		QUESTION_OPTION_GROUPS(&question),
		{ "Debug info", question_debug_options, &question },
		{ 0 },
	};
	struct hc_error error;
	int64_t length_ns = 0;

	options_parse(&usage, groups, argc, argv);
	if (!isatty(STDOUT_FILENO))
		return cli_misuse("top needs a terminal; for text, use `hindcast report`");
	if (!names_a_time(&question)) {
		length_ns = MIN(question.window_ns, LONGEST_WINDOW_NS);
		question.window_ns = 0;
	}

	struct top_options options = {
		.selection = &question.selection,
		.debug = question.without_debug_info ? NULL : &question.debug,
		.growing = !question.input,
		.origin = question.input ? basename(question.input) : NULL,
	};

	/* top adds debug info itself, to the screens that show functions. */
	question.without_debug_info = question.without_containers = true;

	int status = open_source(&question, event, &temporary, &options);

	if (status != EXIT_SUCCESS)
		return status;
	/* perf.data has no index by time, so each view would take a replay of its own. */
	if (!question.source->is_store &&
	    (cached_source_wrap(&question.source, SPOOL_LIMIT, &error) < 0 ||
	     cached_source_fill(question.source, progress_of_reading(&question.progress), &error) <
		     0))
		return cli_fail(&error);
	options.window = first_window(&question, length_ns);
	/* Its own recording has only just begun, and a long range would hold up the first screen.
	 */
	if (!options.check && !options.notice.message[0] && options.window.length_ns <= HOUR)
		question_find_mismatch(&question, &options.notice);
	return top_run(&question.source, &options, &error) < 0 ? cli_fail(&error) : EXIT_SUCCESS;
}
