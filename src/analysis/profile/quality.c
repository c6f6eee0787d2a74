#include "analysis/profile/quality.h"

#include "scan/keys.h"

/* One chunk's counts, by the rows of its tables. */
struct counts {
	uint64_t *stacks;    /* the selected samples that pass through each */
	uint32_t *outermost; /* by stack: the binary of that frame */
	uint64_t *frames;
	uint64_t (*binaries)[FLAW_COUNT][CAUSE_COUNT];
};

static void counts_free(struct counts *counts)
{
	free(counts->stacks);
	free(counts->outermost);
	free(counts->frames);
	free(counts->binaries);
}

/* `binary` holds the outermost frame that was found. */
static enum cause cause_of_cut(enum chunk_cut cut, const struct chunk_binary *binary)
{
	static const enum cause in_read_file[] = {
		[CHUNK_CUT_NO_RULE] = CAUSE_NO_RULE,
		[CHUNK_CUT_NO_FRAME_POINTER] = CAUSE_NO_FRAME_POINTER,
		[CHUNK_CUT_BROKEN_CHAIN] = CAUSE_BROKEN_CHAIN,
		[CHUNK_CUT_SHORT_COPY] = CAUSE_SHORT_COPY,
		[CHUNK_CUT_BAD_FRAME] = CAUSE_BAD_FRAME,
	};

	if (cut == CHUNK_CUT_DEPTH || cut == CHUNK_CUT_CHAIN_DEPTH)
		return cut == CHUNK_CUT_DEPTH ? CAUSE_DEPTH : CAUSE_CHAIN_DEPTH;
	if (cut == CHUNK_CUT_SHED)
		return CAUSE_SHED;
	if (cut == CHUNK_CUT_NO_ROOM)
		return CAUSE_NO_ROOM;
	if (!binary->path)
		return CAUSE_NO_MAPPING;
	if (cut == CHUNK_CUT_EMPTY_COPY || (cut && binary->kind == CHUNK_BINARY_KERNEL))
		return CAUSE_NO_USER_STACK;

	enum cause cause = cut < LENGTH(in_read_file) ? in_read_file[cut] : CAUSE_UNKNOWN;

	/* Generated code is crossed by its frame pointer, with or without its names. */
	if (binary->kind == CHUNK_BINARY_ANONYMOUS)
		return cause == CAUSE_BAD_FRAME ? CAUSE_JIT_FRAME : cause;
	if (binary->flags & (CHUNK_BINARY_LATE | CHUNK_BINARY_UNREAD))
		return binary->flags & CHUNK_BINARY_LATE ? CAUSE_LATE : CAUSE_UNREAD;
	return binary->flags & CHUNK_BINARY_READ ? cause : CAUSE_UNKNOWN;
}

static enum cause cause_of_no_name(const struct chunk_binary *binary)
{
	if (!binary->path)
		return CAUSE_NO_MAPPING;
	if (binary->flags & CHUNK_BINARY_LATE)
		return CAUSE_LATE;
	if (binary->flags & CHUNK_BINARY_UNREAD)
		return binary->build_id ? CAUSE_UNREAD_WITH_ID : CAUSE_UNREAD;
	if (binary->flags & CHUNK_BINARY_UNLISTED)
		return binary->kind == CHUNK_BINARY_KERNEL ? CAUSE_HIDDEN_KERNEL : CAUSE_NO_JIT_MAP;
	/* A bias is known only of a file that was read. */
	if (binary->flags & CHUNK_BINARY_HAS_BIAS)
		return binary->build_id ? CAUSE_STRIPPED : CAUSE_STRIPPED_WITHOUT_ID;
	return binary->flags & CHUNK_BINARY_READ ? CAUSE_NOT_LISTED : CAUSE_UNKNOWN;
}

/* A caller is an earlier row. */
static void find_outermost(const struct chunk *chunk, struct counts *counts)
{
	for (uint32_t row = 1; row < chunk->stacks.count; row++) {
		const struct chunk_stack *stack = &chunk->stacks.items[row];

		counts->outermost[row] = stack->caller ? counts->outermost[stack->caller]
						       : chunk->frames.items[stack->frame].binary;
	}
}

static void count_samples(struct quality *quality, const struct selected *selected,
			  struct counts *counts)
{
	const struct chunk *chunk = selected->chunk;

	for (uint32_t row = selected->first_sample; row < selected->end_sample; row++) {
		const struct chunk_sample *sample = &chunk->samples.items[row];

		if (!selected->events[sample->event] || !selected->threads[sample->thread])
			continue;

		uint64_t count = chunk_sample_count(chunk, row);

		quality->flaws[FLAW_TRUNCATED].total += count;
		counts->stacks[sample->stack] += count;
		if (!(sample->flags & CHUNK_SAMPLE_TRUNCATED))
			continue;

		uint32_t binary = counts->outermost[sample->stack];
		const char *event = chunk_text(chunk, chunk->events.items[sample->event].name);
		enum cause cause = strcmp(event, OFF_CPU_EVENT) == 0
					   ? CAUSE_WAIT
					   : cause_of_cut(chunk_cut_of(sample->flags),
							  &chunk->binaries.items[binary]);

		counts->binaries[binary][FLAW_TRUNCATED][cause] += count;
	}
}

/* One pass from the last stack carries every count to the roots. */
static void count_frames(struct quality *quality, const struct chunk *chunk, struct counts *counts)
{
	for (uint32_t row = chunk->stacks.count; --row > 0;) {
		const struct chunk_stack *stack = &chunk->stacks.items[row];

		counts->frames[stack->frame] += counts->stacks[row];
		counts->stacks[stack->caller] += counts->stacks[row];
	}
	for (uint32_t row = 0; row < chunk->frames.count; row++) {
		uint32_t binary = chunk->frames.items[row].binary;

		quality->flaws[FLAW_UNNAMED].total += counts->frames[row];
		if (counts->frames[row] && !frame_has_name(chunk, row))
			counts->binaries[binary][FLAW_UNNAMED]
					[cause_of_no_name(&chunk->binaries.items[binary])] +=
				counts->frames[row];
	}
}

static uint32_t number_of(struct quality *quality, const struct chunk *chunk, chunk_string string,
			  bool may_add)
{
	const char *text = chunk_text(chunk, string);

	return (may_add ? string_pool_intern : string_pool_find)(&quality->strings, text,
								 strlen(text));
}

static bool blame(struct quality *quality, enum flaw flaw, const struct chunk *chunk, uint32_t row,
		  enum cause cause, uint64_t count)
{
	struct flaw_tally *tally = &quality->flaws[flaw];
	const struct chunk_binary *binary = &chunk->binaries.items[row];
	bool has_room = tally->culprits.count < MOST_CULPRITS;
	struct culprit culprit = { .path = number_of(quality, chunk, binary->path, has_room),
				   .build_id =
					   number_of(quality, chunk, binary->build_id, has_room),
				   .kind = binary->kind };

	if (tally->count == 0)
		tally->culprits.set = row_set_make(sizeof(culprit), offsetof(struct culprit, kind) +
									    sizeof(culprit.kind));
	tally->count += count;
	if (culprit.path == ROW_NONE || culprit.build_id == ROW_NONE)
		return !has_room;

	uint32_t number =
		(has_room ? row_set_intern : row_set_find)(&tally->culprits.set, &culprit);

	if (number == ROW_NONE)
		return !has_room;
	tally->culprits.items[number].count += count;
	tally->culprits.items[number].by_cause[cause] += count;
	return true;
}

bool quality_add(struct quality *quality, const struct selected *selected)
{
	const struct chunk *chunk = selected->chunk;

	if (chunk->flags & CHUNK_SUMMARY)
		return true;

	CLEANUP(counts_free)
	struct counts counts = {
		.stacks = calloc(chunk->stacks.count, sizeof(*counts.stacks)),
		.outermost = calloc(chunk->stacks.count, sizeof(*counts.outermost)),
		.frames = calloc(chunk->frames.count, sizeof(*counts.frames)),
		.binaries = calloc(chunk->binaries.count, sizeof(*counts.binaries)),
	};

	if (!counts.stacks || !counts.outermost || !counts.frames || !counts.binaries)
		return false;
	find_outermost(chunk, &counts);
	count_samples(quality, selected, &counts);
	count_frames(quality, chunk, &counts);
	for (uint32_t row = 0; row < chunk->binaries.count; row++)
		for (enum flaw flaw = 0; flaw < FLAW_COUNT; flaw++)
			for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
				uint64_t count = counts.binaries[row][flaw][cause];

				if (count && !blame(quality, flaw, chunk, row, cause, count))
					return false;
			}
	return true;
}

static int compare_culprits(const void *left, const void *right)
{
	const struct culprit *a = left;
	const struct culprit *b = right;

	return COMPARE(b->count, a->count) ?: COMPARE(a->path, b->path);
}

void quality_sort(struct quality *quality)
{
	for (enum flaw flaw = 0; flaw < FLAW_COUNT; flaw++)
		array_sort(&quality->flaws[flaw].culprits, compare_culprits);
}

static int visit(const struct selected *selected, void *quality, struct hc_error *error)
{
	return quality_add(quality, selected) ? 0 : error_memory(error);
}

int quality_assess(struct quality *quality, struct source *source,
		   const struct selection *selection, struct hc_error *error)
{
	CLEANUP(coverage_free) struct coverage coverage = { 0 };
	int result = scan(source, selection, 0, &coverage, visit, quality, error);

	quality_sort(quality);
	return result;
}

void quality_free(struct quality *quality)
{
	for (enum flaw flaw = 0; flaw < FLAW_COUNT; flaw++)
		row_set_free(&quality->flaws[flaw].culprits.set);
	string_pool_free(&quality->strings);
}
