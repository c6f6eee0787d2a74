#include "cli/question.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/times.h"
#include "cli/base_options.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "settings/base_path.h"
#include "sources/container_source.h"
#include "sources/store_source.h"

#define DEFAULT_RANGE_NS (5 * MINUTE)
#define DEFAULT_WINDOW_NS MINUTE

/* The field is the whole question. */
#define SELECTOR_SETTER(name, selector)                                                          \
	static int name(const char *text, void *field, struct hc_error *error)                   \
	{                                                                                        \
		struct question *question = field;                                               \
                                                                                                 \
		return selectors_add(&question->selectors, &question->selection, selector, text, \
				     error);                                                     \
	}

SELECTOR_SETTER(add_host, SELECTOR_HOST)
SELECTOR_SETTER(add_cgroup, SELECTOR_CGROUP)
SELECTOR_SETTER(add_container, SELECTOR_CONTAINER)
SELECTOR_SETTER(add_pod, SELECTOR_POD)
SELECTOR_SETTER(add_unit, SELECTOR_UNIT)
SELECTOR_SETTER(add_comm, SELECTOR_COMM)
SELECTOR_SETTER(add_process, SELECTOR_PROCESS)
SELECTOR_SETTER(add_symbol, SELECTOR_SYMBOL)
SELECTOR_SETTER(add_event, SELECTOR_EVENT)
SELECTOR_SETTER(add_pid, SELECTOR_PID)
SELECTOR_SETTER(add_tid, SELECTOR_TID)

static int add_directory(const char *text, void *field, struct hc_error *error)
{
	struct debug_places *places = field;
	struct stat status;

	if (stat(text, &status) < 0 || !S_ISDIR(status.st_mode))
		return error_set(error, ENOTDIR, "'%s' is not a directory", text);
	if (places->directory_count == MOST_DEBUG_DIRECTORIES)
		return error_set(error, E2BIG, "more than %d are given", MOST_DEBUG_DIRECTORIES);
	places->directories[places->directory_count++] = text;
	return 0;
}

#define FIELD(name) offsetof(struct question, name)

const struct option_spec question_selector_options[] = {
	{ "since", 0, "TIME", option_text, FIELD(since), "from this time" },
	{ "until", 0, "TIME", option_text, FIELD(until), "up to this time" },
	{ "at", 0, "TIME", option_text, FIELD(at), "around this time" },
	{ "window", 0, "DURATION", option_duration, FIELD(window_ns),
	  "the length of the range around --at (1m)" },
	{ "host", 0, "NAME", add_host, 0, "this host, as in a fleet" },
	{ "cgroup", 0, "PATH", add_cgroup, 0, "this cgroup and those below it" },
	{ "container", 0, "NAME", add_container, 0, "the container with this name or id prefix" },
	{ "pod", 0, "NAME", add_pod, 0, "this pod, as NAME or NAMESPACE/NAME" },
	{ "unit", 0, "NAME", add_unit, 0, "this systemd unit" },
	{ "pid", 'p', "PID,...", add_pid, 0, "these processes" },
	{ "tid", 't', "TID,...", add_tid, 0, "these threads" },
	{ "process", 0, "NAME", add_process, 0, "all threads of the processes with this name" },
	{ "comm", 0, "NAME", add_comm, 0, "threads with this name" },
	{ "symbol", 0, "NAME", add_symbol, 0, "stacks that have this function anywhere" },
	{ "only-event", 0, "NAME", add_event, 0, "samples of this event" },
	{ 0 },
};

const struct option_spec question_source_options[] = {
	{ "config", 0, "FILE", option_text, FIELD(config), "the history that this config keeps" },
	{ "base", 0, "DIR", option_text, FIELD(base), "the history under this base" },
	{ "input", 'i', "PATH", option_text, FIELD(input),
	  "perf.data (- for a pipe), a snapshot or a store" },
	{ 0 },
};

const struct option_spec question_debug_options[] = {
	{ "inline", 0, NULL, option_flag, FIELD(debug.lines),
	  "add the functions that were inlined" },
	{ "debug-dir", 0, "DIR", add_directory, FIELD(debug.places),
	  "look here before /usr/lib/debug" },
	{ "no-debug-info", 0, NULL, option_flag, FIELD(without_debug_info),
	  "show only the names that were recorded" },
	{ 0 },
};

static int settle_window(struct question *question, int64_t now, struct hc_error *error)
{
	int64_t window_ns = question->window_ns ? question->window_ns : DEFAULT_WINDOW_NS;
	int64_t at;

	if (question->since || question->until)
		return error_set(
			error, EINVAL,
			"--at does not go with --since or --until; set its length with --window");
	if (time_parse(question->at, now, &at, error) < 0)
		return error_prefix(error, "--at");
	question->selection.since = MAX(at - window_ns / 2, BEFORE_ALL_TIME);
	question->selection.until = at + MIN(window_ns - window_ns / 2, AFTER_ALL_TIME - at);
	return 0;
}

static bool is_history(const struct question *question)
{
	return !question->input && !question->live.events.count;
}

/* A history is one by whichever option it is named. */
static bool is_store(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int settle_range(struct question *question, int64_t now, struct hc_error *error)
{
	struct selection *selection = &question->selection;

	if (selection->until) /* the command has placed it */
		return 0;
	if (question->at)
		return settle_window(question, now, error);
	if (question->window_ns)
		return error_set(error, EINVAL, "--window needs a time to surround; add --at TIME");
	selection->since = BEFORE_ALL_TIME;
	selection->until = is_history(question) ? now : AFTER_ALL_TIME;
	if (time_parse_range((struct typed_range){ question->since, question->until, "--" }, now,
			     &selection->since, &selection->until, error) < 0)
		return -1;
	if (!question->since && is_history(question))
		selection->since = MAX(selection->until - DEFAULT_RANGE_NS, BEFORE_ALL_TIME);
	if (selection->since >= selection->until)
		return error_set(error, EINVAL,
				 "the range from %s to %s is empty; --since must come before %s",
				 time_format_local(selection->since, 0).text,
				 time_format_local(selection->until, 0).text,
				 question->until ? "--until" : "now");
	return 0;
}

const struct hc_error *question_complete_advice(const struct question *question,
						struct hc_error *advice)
{
	return base_options_complete_advice(
		&(struct place){ .config = question->config, .base = question->base }, advice);
}

static struct source *open_history(const struct question *question, struct hc_error *error)
{
	char base[PATH_MAX];
	char path[STORE_PATH_SIZE];

	if (base_locate(question->config, question->base, base, error) < 0 ||
	    store_locate(base, path, error) < 0)
		return NULL;
	if (access(path, R_OK | X_OK) == 0)
		return store_source_open(path, error);
	if (errno == ENOENT)
		error_set(error, ENOENT,
			  "there is no history under %s; begin one with `sudo hindcast daemon "
			  "start` and, in any config, a [history] section; or name another with "
			  "--base or --config",
			  base);
	else
		error_set(error, errno, "cannot read the history in %s: %m; %s", path,
			  errno == EACCES ? "try sudo, or join the `group` of its config"
					  : "check --base or --config");
	return NULL;
}

void question_fit(struct question *question, const struct keys *keys)
{
	question->keys = keys;
	for (size_t i = 0; i < keys->count; i++)
		if (keys_field(keys, i))
			field_choice_add(&question->live.fields, keys_field(keys, i));
	question->debug.lines |= keys_have_name(keys, "line");
	question->debug.places.local_only =
		!question->debug.lines && !keys_have_name(keys, "symbol");
	question->without_containers =
		!keys_have_name(keys, "container") && !keys_have_name(keys, "pod");
}

static int add_late_knowledge(struct question *question, struct hc_error *error)
{
	const struct selection *selection = &question->selection;
	bool needs_containers = !question->without_containers || selection->containers.count ||
				selection->pods.count;

	if (question->fleet) /* its hosts added all this before they shipped */
		return 0;
	if (needs_containers && question->source->late_names &&
	    container_source_wrap(&question->source, error) < 0)
		return -1;
	if (question->without_debug_info)
		return 0;
	return debug_source_wrap(&question->source, &question->debug, error);
}

struct scan question_scan(struct question *question)
{
	struct scan scan = { question->source, .fields = &question->live.fields };

	if (question->with_progress && !question->source->streams && !question->fleet)
		scan.progress = progress_of_reading(&question->progress);
	question->inventory.selection = &question->selection;
	inventory_scan(&scan, &question->inventory);
	return scan;
}

int question_open(struct question *question)
{
	struct hc_error error;

	question->progress = progress_line_make();
	question->inventory.selection = &question->selection;
	if (question->input && (question->base || question->config))
		return cli_misuse("-i and %s each name a source; give only one",
				  question->base ? "--base" : "--config");
	if (question_check_fleet(question) || question_check_live(question))
		return EXIT_USAGE;
	if (settle_range(question, clock_wall(), &error) < 0)
		return cli_misuse("%s", error.message);
	if (question->selection.symbols.count) {
		question->live.code = LIVE_STACKS;
		question->debug.places.local_only = false;
	}
	question->selection.off_cpu_on_request = !question->input || is_store(question->input);
	if (question->live.events.count)
		question->source = question_open_live(question, &error);
	else if (question->fleet)
		question->source = question_open_fleet(question, &question->selection, &error);
	else if (question->input)
		question->source = progress_open(&question->progress, question->input, &error);
	else
		question->source = open_history(question, &error);
	if (!question->source)
		return cli_fail(question_complete_advice(question, &error));
	if (add_late_knowledge(question, &error) < 0)
		return cli_fail(&error);
	return EXIT_SUCCESS;
}

static bool has_warning(const struct question *question, const char *text)
{
	for (struct source *source = question->source; source; source = source->inner)
		if (string_pool_find(&source->warnings, text, strlen(text)) != ROW_NONE)
			return true;
	return false;
}

void question_close(struct question *question)
{
	/* After the answer, where they are not scrolled away. */
	fflush(stdout);
	for (const struct source *source = question->source; source; source = source->inner)
		for (uint32_t i = 1; i < string_pool_count(&source->warnings); i++) {
			const char *text = string_pool_get(&source->warnings, i);

			if (!question->other_side || !has_warning(question->other_side, text))
				cli_warn("%s", text);
		}
	source_close(&question->source);
	inventory_free(&question->inventory);
}
