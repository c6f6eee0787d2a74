/* -e and its options: a question about events that are recorded for it. */

#include "base/clock.h"
#include "capture/call_graph.h"
#include "cli/question.h"
#include "host/cgroup_pattern.h"
#include "host/procfs.h"
#include "sources/live_source.h"

/* Short enough that what streams appears at once. */
#define STREAMED_CHUNK_NS (100 * MILLISECOND)

static int add_item(const char *text, void *events, bool is_filter, struct hc_error *error)
{
	if (!*text)
		return error_set(error, EINVAL, "the value is empty; write it like %s",
				 is_filter ? "'prev_pid != 0'" : "sched:sched_switch");
	if (!live_events_add(events, text, is_filter))
		return error_set(error, E2BIG, "more than %d are given; join some by commas",
				 MOST_LIVE_ITEMS);
	return 0;
}

int option_live_events(const char *text, void *field, struct hc_error *error)
{
	return add_item(text, field, false, error);
}

static int add_filter(const char *text, void *field, struct hc_error *error)
{
	return add_item(text, field, true, error);
}

static int set_call_graph(const char *text, void *field, struct hc_error *error)
{
	*(const char **)field = text;
	return call_graph_apply(&(struct perf_event_attr){ 0 }, text, error);
}

#define FIELD(name) offsetof(struct question, live.name)

const struct option_spec question_event_options[] = {
	{ "event", 'e', "EVENT,...", option_live_events, FIELD(events),
	  "record these from now until Ctrl-C" },
	{ 0 },
};

const struct option_spec question_live_options[] = {
	{ "filter", 0, "FILTER", add_filter, FIELD(events),
	  "the kernel's filter for the tracepoints before it" },
	{ "duration", 'd', "DURATION", option_duration, FIELD(duration_ns),
	  "stop after this long" },
	{ OPTION_COMMAND, 0, "COMMAND...", NULL, FIELD(command),
	  "run this, and stop when it ends" },
	{ "only-command", 0, NULL, option_flag, FIELD(only_command),
	  "watch it and its children, not the whole host" },
	{ "call-graph", 0, "MODE", set_call_graph, FIELD(call_graph),
	  "take stacks by fp[,DEPTH] or dwarf[,BYTES]" },
	{ 0 },
};

static const char *first_live_option(const struct live_options *live)
{
	if (live->events.count)
		return "--filter";
	if (live->duration_ns)
		return "--duration";
	if (live->command)
		return "a command";
	if (live->call_graph)
		return "--call-graph";
	return live->only_command ? "--only-command" : NULL;
}

int question_check_live(const struct question *question)
{
	const struct live_options *live = &question->live;
	bool names_events = false;

	for (size_t i = 0; i < live->events.count; i++)
		names_events |= !live->events.items[i].is_filter;
	if (!names_events)
		return first_live_option(live)
			       ? cli_misuse("%s is for live events; add -e EVENT, or leave it out",
					    first_live_option(live))
			       : EXIT_SUCCESS;
	if (question->input || question->base || question->config)
		return cli_misuse("-e records live, and %s names another source; to choose among "
				  "recorded events, use --only-event",
				  question->input  ? "-i"
				  : question->base ? "--base"
						   : "--config");
	if (question->since || question->until || question->at || question->window_ns)
		return cli_misuse("live events have no past to select from; in place of a range, "
				  "give --duration");
	if (live->only_command && !live->command)
		return cli_misuse("--only-command needs a command; add it after --");
	return EXIT_SUCCESS;
}

static void warn(const char *message, UNUSED void *context)
{
	cli_warn("%s", message);
}

/* The selection is applied afterwards in any case. This spares the kernel and us the rest. */
static void narrow(struct live_options *live, const struct selection *selection)
{
	if (selection->cgroups.count == 1)
		live->cgroup = selection->cgroups.items[0];
	live->pids = selection->pids.items;
	live->pid_count = selection->pids.count;
}

static void note_cgroup(uint64_t id UNUSED, const char *path, void *inventory)
{
	inventory_note(inventory, SELECTOR_CGROUP, path);
}

/* A live recording does not tell of a cgroup that has no threads. */
static void note_selected_cgroups(struct question *question)
{
	const struct patterns *patterns = &question->selection.cgroups;
	struct cgroup_layout layout;

	if (!patterns->count || cgroup_layout_read(PROCFS_ROOT, &layout, NULL) < 0)
		return;
	for (size_t i = 0; i < patterns->count; i++)
		cgroup_pattern_expand(&layout.sampled, patterns->items[i], note_cgroup,
				      &question->inventory);
}

struct source *question_open_live(struct question *question, struct hc_error *error)
{
	struct live_options *live = &question->live;
	/* Lines are looked up in batches, which would hold a stream up. */
	bool streams = question->reads_once && !question->debug.lines;

	if (!question->whole_host)
		narrow(live, &question->selection);
	note_selected_cgroups(question);
	question->without_debug_info |= live->code == LIVE_NO_CODE;
	live->until_signal = true;
	live->notify = warn;
	live->chunk_ns = streams ? STREAMED_CHUNK_NS : 0;

	AUTO_SOURCE struct source *source =
		streams ? live_source_stream(live, error)
			: live_source_keep(live, LIVE_MEMORY_LIMIT, error);
	int going = source && !streams;

	if (source && !live->duration_ns && !live->command && isatty(STDERR_FILENO))
		cli_warn("recording; press Ctrl-C to end");
	while (going > 0)
		going = live_source_step(source, INT32_MAX, error);
	return going < 0 ? NULL : TAKE(source);
}
