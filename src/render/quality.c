#include "render/quality.h"

#include "base/text.h"
#include "render/answer.h"

enum {
	CULPRITS_SHOWN = 3
};

enum code {
	CODE_WITH_ID,
	CODE_WITHOUT_ID,
	CODE_KERNEL,
	CODE_GENERATED,
	CODE_UNKNOWN,
	CODE_COUNT
};

/* With unwinding on, the cause is a stack deeper than the copy, or code without rules. */
#define UNWINDING_REMEDY "build it with frame pointers, which reach where unwinding is off or stops"

/* A binary that the recorder read too late, or could not read, has no id either. */
#define UNLESS_UNREAD(remedy) ("no build id was read; unless a loss says why, " remedy)

static const struct {
	const char *member;
	const char *things;
	const char *adjective;
	const char *remedies[CODE_COUNT];
} words[FLAW_COUNT] = {
	[FLAW_TRUNCATED] = {
		"truncated_stacks", "stacks", "truncated", {
			[CODE_WITH_ID] = UNWINDING_REMEDY,
			[CODE_WITHOUT_ID] = UNLESS_UNREAD("build it with frame pointers"),
			[CODE_KERNEL] = "no remedy; the user stack was out of reach, as in exec and exit",
			[CODE_GENERATED] = "have its runtime keep frame pointers",
			[CODE_UNKNOWN] = "no remedy; no mapping was known",
		},
	},
	[FLAW_UNNAMED] = {
		"unnamed_frames", "frames", "unnamed", {
			[CODE_WITH_ID] = "install its debug package, or set DEBUGINFOD_URLS",
			[CODE_WITHOUT_ID] = UNLESS_UNREAD("link with --build-id, or keep its symbols"),
			[CODE_KERNEL] = "record as root with kptr_restrict below 2, or install its debug package",
			[CODE_GENERATED] = "have its runtime write a perf map",
			[CODE_UNKNOWN] = "no remedy; no mapping was known",
		},
	},
};

static enum code code_of(const struct culprit *culprit)
{
	if (!culprit->path)
		return CODE_UNKNOWN;
	if (culprit->kind == CHUNK_BINARY_KERNEL)
		return CODE_KERNEL;
	if (culprit->kind == CHUNK_BINARY_ANONYMOUS)
		return CODE_GENERATED;
	return culprit->build_id ? CODE_WITH_ID : CODE_WITHOUT_ID;
}

/* The share of nothing is NaN. */
static double share_of(uint64_t count, const struct flaw_tally *tally)
{
	return (double)count / (double)tally->total;
}

static void put_flaw(struct json *json, const struct quality *quality, enum flaw flaw)
{
	const struct flaw_tally *tally = &quality->flaws[flaw];

	json_begin_object(json, words[flaw].member);
	json_put_unsigned(json, "count", tally->count);
	json_put_unsigned(json, "total", tally->total);
	json_put_real(json, "share", share_of(tally->count, tally));
	json_begin_array(json, "binaries");
	array_for_each(culprit, &tally->culprits) {
		json_begin_object(json, NULL);
		json_put_text(json, "binary", quality_text(quality, culprit->path));
		json_put_text(json, "build_id", quality_text(quality, culprit->build_id));
		json_put_unsigned(json, "count", culprit->count);
		json_put_text(json, "remedy", words[flaw].remedies[code_of(culprit)]);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

void quality_put_json(struct json *json, const struct quality *quality)
{
	for (enum flaw flaw = 0; flaw < FLAW_COUNT; flaw++)
		put_flaw(json, quality, flaw);
}

static struct short_text percent_of(uint64_t count, const struct flaw_tally *tally)
{
	return answer_percent(100 * share_of(count, tally));
}

void quality_print(const struct quality *quality, enum flaw flaw, const char *label, FILE *stream)
{
	const struct flaw_tally *tally = &quality->flaws[flaw];
	size_t shown = MIN(tally->culprits.count, CULPRITS_SHOWN);
	uint64_t rest = tally->count;
	int indent = (int)strlen(label) + 6;

	fprintf(stream, "%s%s of %s %s are %s\n", label,
		tally->count ? percent_of(tally->count, tally).text : "none",
		answer_count(tally->total).text, words[flaw].things, words[flaw].adjective);
	for (size_t i = 0; i < shown; i++) {
		const struct culprit *culprit = &tally->culprits.items[i];
		AUTO_BUFFER struct buffer path = { 0 };

		text_put_visible(&path, answer_name(quality_text(quality, culprit->path)));
		fprintf(stream, "%*s  %s: %s\n", indent, percent_of(culprit->count, tally).text,
			buffer_text(&path), words[flaw].remedies[code_of(culprit)]);
		rest -= culprit->count;
	}
	if (rest)
		fprintf(stream, "%*s  others, which --json lists\n", indent,
			percent_of(rest, tally).text);
}
