#include "render/quality.h"

#include "render/answer.h"

enum {
	LINES_SHOWN = 3
};

static const struct {
	const char *member;
	const char *things;
	const char *adjective;
} words[DEFECT_COUNT] = {
	[DEFECT_TRUNCATED] = { "truncated_stacks", "stacks", "truncated" },
	[DEFECT_UNNAMED] = { "unnamed_frames", "frames", "unnamed" },
};

static const struct {
	const char *name;
	const char *remedy;
} causes[CAUSE_COUNT] = {
	[CAUSE_UNKNOWN] = { NULL, "the cause was not recorded" },
	[CAUSE_NO_MAPPING] = { "no-mapping", "no mapping was known" },
	[CAUSE_LATE] = { "late", "it was sampled before it had been read" },
	[CAUSE_UNREAD] = { "unread", "its file or JIT map could not be read" },
	[CAUSE_DEPTH] = { "depth", "they have more frames than a stack holds" },
	[CAUSE_CHAIN_DEPTH] = { "kernel-depth", "they are deeper than the kernel follows "
						"(kernel.perf_event_max_stack)" },
	[CAUSE_NO_RULE] = { "no-rule", "build it with frame pointers or unwind tables; they end in "
				       "code that has neither" },
	[CAUSE_NO_FRAME_POINTER] = { "no-frame-pointer", "build it with frame pointers; no copy of "
							 "the stack reached its callers" },
	[CAUSE_BROKEN_CHAIN] = { "broken-chain", "they are deeper than the copy of the stack, and "
						 "code that it calls keeps no frame pointer" },
	[CAUSE_SHORT_COPY] = { "short-copy",
			       "record a larger copy of the stack, with --call-graph dwarf,SIZE" },
	[CAUSE_NO_ROOM] = { "no-room", "the recorder had no room for stacks so deep just then" },
	[CAUSE_SHED] = { "shed", "its service was over its share of the store or of cpu-budget" },
	[CAUSE_NO_USER_STACK] = { "no-user-stack",
				  "the user stack was out of reach, as in exec and exit" },
	[CAUSE_BAD_FRAME] = { "bad-frame",
			      "a frame led to no caller, as where a program switches stacks" },
	[CAUSE_JIT_FRAME] = { "jit-frame", "have its runtime keep frame pointers" },
	[CAUSE_WAIT] = { "wait",
			 "a wait has only the callers that frame pointers give, up to a limit" },
	[CAUSE_STRIPPED] = { "stripped", "install its debug package, or set DEBUGINFOD_URLS" },
	[CAUSE_STRIPPED_WITHOUT_ID] = { "stripped-without-id",
					"link it with --build-id, or keep its symbols" },
	[CAUSE_UNREAD_WITH_ID] = { "unread-with-id", "that build could not be read here; install "
						     "its debug package, or set DEBUGINFOD_URLS" },
	[CAUSE_HIDDEN_KERNEL] = { "hidden-kernel",
				  "record as root, with kernel.kptr_restrict below 2" },
	[CAUSE_NO_JIT_MAP] = { "no-jit-map", "have its runtime write a perf map" },
	[CAUSE_NOT_LISTED] = { "not-listed", "its symbols were read, and leave out this code" },
};

static enum cause commonest(const uint64_t by_cause[CAUSE_COUNT])
{
	enum cause most = 0;

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		if (by_cause[cause] > by_cause[most])
			most = cause;
	return most;
}

static void put_causes(struct json *json, struct blamed_binary left)
{
	json_begin_array(json, "causes");
	for (enum cause cause; left.by_cause[cause = commonest(left.by_cause)];
	     left.by_cause[cause] = 0) {
		json_begin_object(json, NULL);
		json_put_text(json, "cause", causes[cause].name);
		json_put_unsigned(json, "count", left.by_cause[cause]);
		json_put_text(json, "remedy", causes[cause].remedy);
		json_end_object(json);
	}
	json_end_array(json);
}

/* The share of nothing is NaN. */
static double share_of(uint64_t count, const struct defect_tally *tally)
{
	return (double)count / (double)tally->total;
}

static void put_defect(struct json *json, const struct quality *quality, enum defect defect)
{
	const struct defect_tally *tally = &quality->defects[defect];

	json_begin_object(json, words[defect].member);
	json_put_unsigned(json, "count", tally->count);
	json_put_unsigned(json, "total", tally->total);
	json_put_real(json, "share", share_of(tally->count, tally));
	json_begin_array(json, "binaries");
	array_for_each(blamed, &tally->binaries) {
		json_begin_object(json, NULL);
		json_put_text(json, "binary", quality_text(quality, blamed->path));
		json_put_text(json, "build_id", quality_text(quality, blamed->build_id));
		json_put_unsigned(json, "count", blamed->count);
		json_put_text(json, "remedy", causes[commonest(blamed->by_cause)].remedy);
		put_causes(json, *blamed);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

void quality_put_json(struct json *json, const struct quality *quality)
{
	for (enum defect defect = 0; defect < DEFECT_COUNT; defect++)
		put_defect(json, quality, defect);
}

static struct short_text percent_of(uint64_t count, const struct defect_tally *tally)
{
	return answer_percent(100 * share_of(count, tally));
}

/* Takes the greatest count of any cause out of `left`, and prints it. Returns that count. */
static uint64_t print_worst(const struct quality *quality, const struct defect_tally *tally,
			    struct blamed_binary *left, size_t count, int indent, FILE *stream)
{
	struct blamed_binary *worst = left;
	enum cause cause = 0;

	for (struct blamed_binary *blamed = left; blamed < left + count; blamed++)
		if (blamed->by_cause[commonest(blamed->by_cause)] > worst->by_cause[cause]) {
			worst = blamed;
			cause = commonest(blamed->by_cause);
		}

	uint64_t taken = worst->by_cause[cause];

	if (!taken)
		return 0;
	worst->by_cause[cause] = 0;
	fprintf(stream, "%*s  ", indent, percent_of(taken, tally).text);
	answer_print_visible(answer_name(quality_text(quality, worst->path)), stream);
	fprintf(stream, ": %s\n", causes[cause].remedy);
	return taken;
}

void quality_print(const struct quality *quality, enum defect defect, const char *label,
		   FILE *stream)
{
	const struct defect_tally *tally = &quality->defects[defect];
	size_t count = MIN(tally->binaries.count, LINES_SHOWN);
	struct blamed_binary left[LINES_SHOWN] = { 0 };
	uint64_t rest = tally->count;
	int indent = (int)strlen(label) + 6;

	fprintf(stream, "%s%s of %s %s are %s\n", label,
		tally->count ? percent_of(tally->count, tally).text : "none",
		answer_count(tally->total).text, words[defect].things, words[defect].adjective);
	for (size_t i = 0; i < count; i++)
		left[i] = tally->binaries.items[i];
	for (size_t line = 0; line < LINES_SHOWN; line++)
		rest -= print_worst(quality, tally, left, count, indent, stream);
	if (rest)
		fprintf(stream, "%*s  others, which --json lists\n", indent,
			percent_of(rest, tally).text);
}
