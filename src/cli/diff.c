/* hindcast diff: what grew and what shrank between two ranges or two files. */
#include "render/diff.h"

#include "analysis/flame/flame_scan.h"
#include "base/clock.h"
#include "base/times.h"
#include "cli/commands.h"
#include "cli/diff_builds.h"
#include "cli/flame_output.h"
#include "render/text_table.h"

#define DEFAULT_KEYS "comm,symbol"

enum {
	TERMINAL_LIMIT = 30
};

struct settings {
	const char *baseline_since;
	const char *baseline_until;
	const char *by;
	bool children;
	bool json;
	uint64_t limit;
	struct picture picture;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
	{ "baseline-since", 0, "TIME", option_text, FIELD(baseline_since),
	  "compare with the range from this time" },
	{ "baseline-until", 0, "TIME", option_text, FIELD(baseline_until),
	  "compare with the range up to this time" },
	{ "by", 0, "KEY,...", option_text, FIELD(by), "what to group by (" DEFAULT_KEYS ")" },
	{ "children", 0, NULL, option_flag, FIELD(children),
	  "also count what each function called" },
	{ "limit", 'n', "ROWS", option_count, FIELD(limit),
	  "at most this many; 0 for all (30 on a terminal)" },
	{ "json", 0, NULL, option_flag, FIELD(json), "one JSON object in place of the table" },
	{ "output", 'o', "FILE", option_picture, FIELD(picture),
	  "a flame graph in its place: FILE.html or FILE.svg" },
	{ 0 },
};

static const struct usage usage = {
	.command = "diff",
	.synopsis = "[OPTION...] [BEFORE AFTER]",
	.description =
		"Shows what grew and what shrank, per second recorded, from a baseline to the\n"
		"range, or from the file BEFORE to the file AFTER. The baseline is as long as the\n"
		"range and just before it, unless its ends are given.\n" QUESTION_HELP,
	.examples = "  hindcast diff --at 03:12 --by container\n"
		    "  hindcast diff --since 10m --baseline-since 'yesterday 14:00' -o diff.html\n"
		    "  hindcast diff old.data new.data --by symbol --children\n",
	.most_operands = 2,
};

/* A range that was not recorded would else read as one in which nothing ran. */
static int find_range(struct question *question, const struct source *source, const char *what,
		      struct store_span *range)
{
	CLEANUP(coverage_free) struct coverage coverage = { 0 };
	const char *name = question->input ? question->input : "the history";
	struct hc_error error;

	/* A rate is right only for whole sums, and the baseline must not share one. */
	source_widen(source, &question->selection.since, &question->selection.until);
	if (!coverage_begin(&coverage, source, question->selection.since,
			    question->selection.until)) {
		error_memory(&error);
		return cli_fail(&error);
	}
	*range = (struct store_span){ coverage.since, coverage.until };
	if (coverage.recorded_ns)
		return EXIT_SUCCESS;
	if (source->span_count == 0)
		cli_warn("there is no %s to compare: %s is empty so far", what, name);
	else
		cli_warn("the %s, %s, was not recorded; %s covers %s, so choose within that", what,
			 time_format_range(coverage.since, coverage.until).text, name,
			 time_format_range(source->spans[0].since,
					   source->spans[source->span_count - 1].until)
				 .text);
	return EXIT_FAILURE;
}

/* An end that is not given keeps the baseline as long as `range`; in its own file, stays open. */
static int place_baseline(const struct settings *settings, struct store_span range, bool own_file,
			  struct store_span *placed)
{
	const char *since = settings->baseline_since;
	const char *until = settings->baseline_until;
	int64_t length_ns = range.until - range.since;
	struct hc_error error;

	*placed = (struct store_span){ BEFORE_ALL_TIME, own_file ? AFTER_ALL_TIME : range.since };
	if (time_parse_range((struct typed_range){ since, until, "--baseline-" }, clock_wall(),
			     &placed->since, &placed->until, &error) < 0)
		return cli_misuse("%s", error.message);
	if (!own_file && !since)
		placed->since = MAX(placed->until - length_ns, BEFORE_ALL_TIME);
	if (!own_file && since && !until) {
		placed->until = placed->since + MIN(length_ns, AFTER_ALL_TIME - placed->since);
		if (placed->since < range.since)
			placed->until = MIN(placed->until, range.since);
	}
	if (placed->since >= placed->until)
		return cli_misuse("the baseline is empty; --baseline-since must come before "
				  "--baseline-until");
	return EXIT_SUCCESS;
}

static int open_both(const struct settings *settings, struct question *subject,
		     struct question *baseline)
{
	struct store_span range = { 0 };
	struct store_span placed = { 0 };
	int status = question_open(subject) ?: find_range(subject, subject->source, "range", &range) ?: place_baseline(settings, range, baseline->input != subject->input, &placed);

	if (status != EXIT_SUCCESS)
		return status;
	baseline->selection.since = placed.since;
	baseline->selection.until = placed.until;
	baseline->selection.off_cpu_on_request = subject->selection.off_cpu_on_request;
	/* A fleet is opened for one range. */
	if (baseline->input != subject->input || baseline->fleet)
		status = question_open(baseline);
	return status
		       ?: find_range(baseline, baseline->source ?: subject->source, "baseline",
				     &placed);
}

static void scan_flames(struct scan *scan, struct scan *baseline_scan,
			const struct diff_sides *sides)
{
	struct flame **flames = sides->answer;

	for (size_t i = FLAME_SUBJECT; i <= FLAME_BASELINE; i++) {
		flame_free(flames[i]);
		*flames[i] = (struct flame){ 0 };
	}
	flame_scan_side(scan, flames[FLAME_SUBJECT], &sides->subject->selection);
	flame_scan_side(baseline_scan, flames[FLAME_BASELINE], &sides->baseline->selection);
}

static void scan_comparison(struct scan *scan, struct scan *baseline_scan,
			    const struct diff_sides *sides)
{
	comparison_scan(scan, sides->answer, &sides->subject->selection, baseline_scan,
			&sides->baseline->selection);
}

static int refuse_other_events(const char *after, const char *before)
{
	cli_warn("the two have no event in common (%s before, %s after); record both with one -e",
		 before, after);
	return EXIT_FAILURE;
}

static int draw(const struct picture *picture, struct build_changes *changes,
		struct diff_sides sides)
{
	AUTO_OUTPUT struct output output = { 0 };
	AUTO_FLAME struct flame flame = { 0 };
	AUTO_FLAME struct flame baseline = { 0 };
	struct flame *flames[] = { &flame, &baseline };
	struct question *subject = sides.subject;
	struct hc_error error;

	sides.scan = scan_flames;
	sides.answer = (void *)flames;
	/* A picture has blocked stacks, whose builds count too. */
	subject->selection.off_cpu_on_request = sides.baseline->selection.off_cpu_on_request =
		false;
	if (output_open(&output, picture->path, subject->input, &error) < 0 ||
	    output_spare(&output, sides.baseline->input, &error) < 0 ||
	    diff_read(&sides, changes, &error) < 0 || flame_compare(&flame, &baseline, &error) < 0)
		return cli_fail(&error);

	const struct flame_side *after = &flame.sides[FLAME_SUBJECT];
	const struct flame_side *before = &flame.sides[FLAME_BASELINE];

	/* Events are numbered as they are met, the subject's first. */
	if (after->cells.count && before->cells.count &&
	    before->cells.items[0].event > array_last(&after->cells)->event)
		return refuse_other_events(
			flame_text(&flame, flame.events.items[0].name),
			flame_text(&flame, flame.events.items[before->cells.items[0].event].name));
	diff_print_builds(changes, "hindcast: ", stderr);
	return flame_output_draw(picture, &flame, &output, subject);
}

static int print(struct comparison *comparison, struct build_changes *changes,
		 const struct settings *settings, struct diff_sides sides)
{
	size_t width = terminal_width(stdout);
	uint64_t limit = settings->limit;
	struct hc_error error;

	sides.scan = scan_comparison;
	sides.answer = comparison;
	if (diff_read(&sides, changes, &error) < 0 || comparison_join(comparison, &error) < 0)
		return cli_fail(&error);

	const struct profile *after = &comparison->subject;
	const struct profile *before = &comparison->baseline;

	if (after->events.count && before->events.count &&
	    comparison->events.count == after->events.count + before->events.count)
		return refuse_other_events(profile_text(after, after->events.items[0].name),
					   profile_text(before, before->events.items[0].name));
	if (limit == LIMIT_UNSET)
		limit = width && !settings->json ? TERMINAL_LIMIT : 0;
	if ((settings->json ? diff_print_json(comparison, changes, limit, stdout, &error)
			    : diff_print(comparison, changes, limit, width, stdout, &error)) < 0)
		return cli_fail(&error);
	return comparison->rows.count ? EXIT_SUCCESS
				      : question_explain_nothing(sides.subject, "samples");
}

static int check_usage(const struct settings *settings, const struct question *question, int files)
{
	bool shapes_table = settings->by || settings->children || settings->json ||
			    settings->limit != LIMIT_UNSET;

	if (files == 1)
		return cli_misuse("diff takes two files, BEFORE and AFTER; for two ranges of one, "
				  "use -i FILE");
	if (files && (question->input || question->base || question->config))
		return cli_misuse("the two files are the sources; drop -i, --base and --config");
	if (settings->picture.path && shapes_table)
		return cli_misuse(
			"-o draws whole stacks; drop --by, --children, --limit and --json");
	if (question->input && strcmp(question->input, "-") == 0)
		return cli_misuse("standard input cannot be read for two ranges; give -i a file");
	if (question->input && !question->since && !question->at && !settings->baseline_since &&
	    !settings->baseline_until)
		return cli_misuse("all of %s has nothing before it; pick a range with --since, or "
				  "name two files",
				  question->input);
	return EXIT_SUCCESS;
}

int command_diff(int argc, char **argv)
{
	struct settings settings = { .limit = LIMIT_UNSET };
	AUTO_BUILD_CHANGES struct build_changes changes = { 0 };
	AUTO_QUESTION struct question subject = { .with_progress = true };
	AUTO_COMPARISON struct comparison comparison = { 0 };
	struct keys *keys = &comparison.subject.keys;
	const struct option_group groups[] = {
		{ "Options", options, &settings },
		QUESTION_OPTION_GROUPS(&subject),
		{ NULL, question_fleet_options, &subject },
		{ "Debug info", question_debug_options, &subject },
		{ 0 },
	};
	int first_file = options_parse(&usage, groups, argc, argv);
	int status = check_usage(&settings, &subject, argc - first_file);
	struct hc_error error;

	if (status != EXIT_SUCCESS)
		return status;
	if (keys_parse(settings.by ? settings.by : DEFAULT_KEYS, keys, &error) < 0)
		return cli_misuse("--by: %s", error.message);
	if (keys_have(keys, KEY_OF_TIME))
		return cli_misuse("--by: two ranges have no time in common; drop that key");
	comparison.subject.mode = settings.children ? PROFILE_CHILDREN : PROFILE_LEAVES;
	if (!settings.picture.path)
		question_fit(&subject, keys);

	AUTO_QUESTION struct question baseline = subject;

	baseline.other_side = &subject;
	if (first_file < argc) {
		baseline.input = argv[first_file];
		subject.input = argv[first_file + 1];
	}
	status = open_both(&settings, &subject, &baseline);
	if (status != EXIT_SUCCESS)
		return status;

	bool is_given = settings.baseline_since || settings.baseline_until ||
			baseline.input != subject.input;
	struct diff_sides sides = { &subject, &baseline,
				    is_given ? BASELINE_GIVEN : BASELINE_ADJACENT,
				    .by_function = keys_have_name(keys, "symbol") };

	return settings.picture.path ? draw(&settings.picture, &changes, sides)
				     : print(&comparison, &changes, &settings, sides);
}
