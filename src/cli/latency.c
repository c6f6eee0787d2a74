/* hindcast latency: the time between paired events. */
#include "render/latency.h"

#include "cli/commands.h"
#include "cli/question.h"
#include "render/answer.h"
#include "render/text_table.h"

enum {
	TERMINAL_LIMIT = 20
};

/* --from or --to. It takes its place among the live events too, for a --filter to follow. */
struct named_end {
	const char *events;
	struct live_events *live;
};

struct settings {
	struct named_end from;
	struct named_end to;
	const char *key;
	const char *by;
	int64_t slower_than_ns;
	uint64_t limit;
	bool json;
};

static int set_end(const char *text, void *field, struct hc_error *error)
{
	struct named_end *end = field;

	if (end->events)
		return error_set(error, EINVAL, "it is given twice; join the events by a comma");
	end->events = text;
	return option_live_events(text, end->live, error);
}

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
	{ "from", 0, "EVENT,...", set_end, FIELD(from), "what begins a latency" },
	{ "to", 0, "EVENT,...", set_end, FIELD(to), "what ends it" },
	{ "key", 0, "FIELD,...", option_text, FIELD(key),
	  "what the two share: tid (default), cpu, FIELD or FROM=TO" },
	{ "by", 0, "KEY,...", option_text, FIELD(by), "what to group by, as in report" },
	{ "slower-than", 0, "DURATION", option_duration, FIELD(slower_than_ns),
	  "also print each longer one, with its stacks" },
	{ "limit", 'n', "ROWS", option_count, FIELD(limit),
	  "at most this many; 0 for all (20 on a terminal)" },
	{ "json", 0, NULL, option_flag, FIELD(json), "one JSON object in place of the tables" },
	{ 0 },
};

static const struct usage usage = {
	.command = "latency",
	.synopsis = "PRESET | --from EVENT --to EVENT [OPTION...] [-- COMMAND...]",
	.description =
		"Measures the time between paired events, live until Ctrl-C or from a file.\n\n"
		"  runqueue   from a task's being ready to its running\n"
		"  syscall    from the entry of a system call to its return\n"
		"  block      from a request's going to a disk to its completion\n",
	.examples =
		"  hindcast latency runqueue --container api -d 10s\n"
		"  hindcast latency syscall --pid 4711 --slower-than 100ms\n"
		"  hindcast latency --from irq:softirq_entry --to irq:softirq_exit --key cpu \\\n"
		"      --by field:vec\n"
		"  hindcast latency runqueue -i perf.data --by comm,cpu\n",
	.most_operands = 1,
};

static int choose_pairing(struct pairing *pairing, const char *preset,
			  const struct settings *settings, struct hc_error *error)
{
	if (preset && (settings->from.events || settings->to.events || settings->key))
		return error_set(
			error, EINVAL,
			"the preset %s has its own events; leave out --from, --to and --key",
			preset);
	if (preset)
		return pairing_find(pairing, preset, error);
	if (!settings->from.events || !settings->to.events)
		return error_set(
			error, EINVAL,
			"say what to measure: runqueue, syscall, block, or --from EVENT --to "
			"EVENT; see `hindcast help latency`");
	if (pairing_make(pairing, settings->from.events, settings->to.events,
			 settings->key ?: "tid", error) < 0)
		return error_prefix(error, "--key");
	return 0;
}

static int choose_source(struct question *question, const struct pairing *pairing)
{
	struct live_events *events = &question->live.events;

	if (question->selection.events.count)
		return cli_misuse("--only-event would leave out one end of each pair; select with "
				  "--from and --to");
	question->whole_host = !pairing_is_within_thread(pairing);
	if (question->whole_host && question->live.only_command)
		return cli_misuse("these pairs may end in another task, which --only-command would "
				  "miss; select by --comm or --cgroup");
	if (!question->input && !question->base && !question->config) {
		if (pairing->events && !live_events_add(events, pairing->events, false))
			return cli_misuse("too many filters are given; join some by &&");
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < events->count; i++)
		if (events->items[i].is_filter)
			return cli_misuse(
				"--filter is the kernel's, so it is for live events only");
	events->count = 0;
	return EXIT_SUCCESS;
}

static void ask_for_needs(struct question *question, const struct latency *latency)
{
	struct live_options *live = &question->live;

	question_fit(question, &latency->keys);
	question->reads_once = true;
	question->with_progress = !latency->slower_than_ns;
	for (const struct pair_rule *rule = latency->pairs.pairing->rules; rule->events; rule++) {
		for (size_t part = 0; part < MOST_KEY_PARTS && rule->key[part]; part++)
			if (key_part_is_field(rule->key[part]))
				field_choice_add(&live->fields, rule->key[part]);
		if (rule->decider)
			field_choice_add(&live->fields, rule->decider);
	}
	live->code = keys_have(&latency->keys, KEY_OF_FRAME) ? LIVE_LEAVES : LIVE_NO_CODE;
	if (latency->slower_than_ns) {
		live->fields.all = true;
		live->code = LIVE_STACKS;
		question->without_containers = question->debug.places.local_only = false;
	}
}

static int flush(UNUSED void *context, struct hc_error *error)
{
	return answer_flush(stdout, error);
}

static void explain_nothing(const struct question *question, const struct latency *latency)
{
	const struct pair_rule *end = latency->pairs.pairing->rules;

	if (!latency->pairs.saw_beginning || !latency->pairs.saw_end)
		cli_warn("no pairs: there was no %s in this range",
			 latency->pairs.saw_beginning ? end->events : end[1].events);
	else
		cli_warn("no pairs: no beginning in the selected tasks had an end with its key");
	if (question->base || question->config)
		cli_warn("history holds only its sampling event; without --%s, pairs are measured "
			 "live",
			 question->base ? "base" : "config");
}

static int measure(struct question *question, struct latency *latency,
		   const struct settings *settings)
{
	const struct pairing *pairing = latency->pairs.pairing;
	struct latency_printer printer = { latency, stdout, settings->json, settings->limit,
					   .width = terminal_width(stdout) };
	struct hc_error error;

	if (printer.limit == LIMIT_UNSET)
		printer.limit = printer.width && !settings->json && !latency->keys.step_ns
					? TERMINAL_LIMIT
					: 0;
	latency->pairs.visit = latency_print_outlier;
	latency->pairs.pause = flush;
	latency->pairs.context = &printer;

	struct scan scan = question_scan(question);

	latency_scan(&scan, latency, &question->selection);
	if (scan_run(&scan, &error) < 0 || latency_print(&printer, &error) < 0) {
		if (error.code == ENOENT && pairing->events)
			error_prefix(&error, "%s needs a recording of %s", pairing->name,
				     pairing->events);
		return error.code == EPIPE ? EXIT_SUCCESS : cli_fail(&error);
	}
	if (!latency->all.count)
		explain_nothing(question, latency);
	return EXIT_SUCCESS;
}

int command_latency(int argc, char **argv)
{
	struct pairing pairing = { 0 };
	AUTO_LATENCY struct latency latency = { .pairs.pairing = &pairing };
	AUTO_QUESTION struct question question = { 0 };
	struct settings settings = { .from.live = &question.live.events,
				     .to.live = &question.live.events,
				     .limit = LIMIT_UNSET };
	const struct option_group groups[] = {
		{ "Options", options, &settings },
		QUESTION_OPTION_GROUPS(&question),
		{ "Live", question_live_options, &question },
		{ "Debug info", question_debug_options, &question },
		{ 0 },
	};
	struct hc_error error;
	const char *preset = argv[options_parse(&usage, groups, argc, argv)];

	if (choose_pairing(&pairing, preset && strcmp(preset, "--") != 0 ? preset : NULL, &settings,
			   &error) < 0)
		return cli_misuse("%s", error.message);
	if (keys_parse(settings.by ?: pairing.default_by, &latency.keys, &error) < 0)
		return cli_misuse("--by: %s", error.message);
	latency.slower_than_ns = settings.slower_than_ns;
	ask_for_needs(&question, &latency);
	return choose_source(&question, &pairing) ?: question_open(&question) ?: measure(&question, &latency, &settings);
}
