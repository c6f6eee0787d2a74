#include "query/quality.h"

#include "query/keys.h"

/* How many selected samples pass through a stack. */
struct traffic {
	uint64_t all;
	uint64_t truncated;
};

/* One chunk's counts, by the rows of its tables. */
struct counts {
	struct traffic *stacks;
	uint64_t *frames;
	uint64_t (*binaries)[FLAW_COUNT];
};

static void counts_free(struct counts *counts)
{
	free(counts->stacks);
	free(counts->frames);
	free(counts->binaries);
}

static void count_samples(struct quality *quality, const struct selected *selected,
			  struct counts *counts)
{
	for (uint32_t row = selected->first_sample; row < selected->end_sample; row++) {
		const struct chunk_sample *sample = &selected->chunk->samples.items[row];

		if (!selected->events[sample->event] || !selected->threads[sample->thread])
			continue;

		uint64_t count = chunk_sample_count(selected->chunk, row);

		quality->flaws[FLAW_TRUNCATED].total += count;
		counts->stacks[sample->stack].all += count;
		if (sample->flags & CHUNK_SAMPLE_TRUNCATED)
			counts->stacks[sample->stack].truncated += count;
	}
}

/* A caller is an earlier row, so one pass from the last carries every count to the roots. */
static void count_frames(struct quality *quality, const struct chunk *chunk, struct counts *counts)
{
	counts->binaries[0][FLAW_TRUNCATED] = counts->stacks[0].truncated;
	for (uint32_t row = chunk->stacks.count; --row > 0;) {
		const struct chunk_stack *stack = &chunk->stacks.items[row];
		struct traffic traffic = counts->stacks[row];

		counts->frames[stack->frame] += traffic.all;
		counts->stacks[stack->caller].all += traffic.all;
		counts->stacks[stack->caller].truncated += traffic.truncated;
		if (stack->caller == 0)
			counts->binaries[chunk->frames.items[stack->frame].binary]
					[FLAW_TRUNCATED] += traffic.truncated;
	}
	for (uint32_t row = 0; row < chunk->frames.count; row++) {
		quality->flaws[FLAW_UNNAMED].total += counts->frames[row];
		if (counts->frames[row] && !frame_has_name(chunk, row))
			counts->binaries[chunk->frames.items[row].binary][FLAW_UNNAMED] +=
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
		  uint64_t count)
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
		.frames = calloc(chunk->frames.count, sizeof(*counts.frames)),
		.binaries = calloc(chunk->binaries.count, sizeof(*counts.binaries)),
	};

	if (!counts.stacks || !counts.frames || !counts.binaries)
		return false;
	count_samples(quality, selected, &counts);
	count_frames(quality, chunk, &counts);
	for (uint32_t row = 0; row < chunk->binaries.count; row++)
		for (enum flaw flaw = 0; flaw < FLAW_COUNT; flaw++)
			if (counts.binaries[row][flaw] &&
			    !blame(quality, flaw, chunk, row, counts.binaries[row][flaw]))
				return false;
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
