#include "analysis/profile/quality.h"

#include "scan/keys.h"

/* One chunk's counts, by the rows of its tables. */
struct counts {
	uint64_t *stacks;    /* the selected samples that pass through each */
	uint32_t *outermost; /* by stack: the binary of that frame */
	uint64_t *frames;
	uint64_t (*binaries)[DEFECT_COUNT][CAUSE_COUNT];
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

	selected_for_each(sample, selected) {
		uint64_t count = 1 + (uint64_t)sample->repeats;

		quality->defects[DEFECT_TRUNCATED].total += count;
		counts->stacks[sample->stack] += count;
		if (!(sample->flags & CHUNK_SAMPLE_TRUNCATED))
			continue;

		uint32_t binary = counts->outermost[sample->stack];
		const char *event = chunk_event_name(chunk, sample->event);
		enum cause cause = strcmp(event, OFF_CPU_EVENT) == 0
					   ? CAUSE_WAIT
					   : cause_of_cut(chunk_cut_of(sample->flags),
							  &chunk->binaries.items[binary]);

		counts->binaries[binary][DEFECT_TRUNCATED][cause] += count;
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

		quality->defects[DEFECT_UNNAMED].total += counts->frames[row];
		if (counts->frames[row] && !frame_has_name(chunk, row))
			counts->binaries[binary][DEFECT_UNNAMED]
					[cause_of_no_name(&chunk->binaries.items[binary])] +=
				counts->frames[row];
	}
}

/* Adds the counts of `more`, which is of the binary with this path and build id. */
static bool blame(struct quality *quality, enum defect defect, const char *path,
		  const char *build_id, const struct blamed_binary *more)
{
	struct defect_tally *tally = &quality->defects[defect];
	bool has_room = tally->binaries.count < MOST_BLAMED_BINARIES;
	uint32_t (*number_of)(struct string_pool *, const void *, size_t) =
		has_room ? string_pool_intern : string_pool_find;
	struct blamed_binary key = { .kind = more->kind };

	key.path = number_of(&quality->strings, path, strlen(path));
	key.build_id = number_of(&quality->strings, build_id, strlen(build_id));
	if (!tally->binaries.set.row_size)
		tally->binaries.set = row_set_make(
			sizeof(key), offsetof(struct blamed_binary, kind) + sizeof(key.kind));
	if (key.path == ROW_NONE || key.build_id == ROW_NONE)
		return !has_room;

	uint32_t number = (has_room ? row_set_intern : row_set_find)(&tally->binaries.set, &key);

	if (number == ROW_NONE)
		return !has_room;
	tally->binaries.items[number].count += more->count;
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		tally->binaries.items[number].by_cause[cause] += more->by_cause[cause];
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
		for (enum defect defect = 0; defect < DEFECT_COUNT; defect++) {
			const struct chunk_binary *binary = &chunk->binaries.items[row];
			struct blamed_binary more = { .kind = binary->kind };

			for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
				more.count += more.by_cause[cause] =
					counts.binaries[row][defect][cause];
			quality->defects[defect].count += more.count;
			if (more.count && !blame(quality, defect, chunk_text(chunk, binary->path),
						 chunk_text(chunk, binary->build_id), &more))
				return false;
		}
	return true;
}

bool quality_merge(struct quality *quality, const struct quality *later)
{
	for (enum defect defect = 0; defect < DEFECT_COUNT; defect++) {
		quality->defects[defect].count += later->defects[defect].count;
		quality->defects[defect].total += later->defects[defect].total;
		array_for_each(more, &later->defects[defect].binaries)
			if (!blame(quality, defect, string_pool_get(&later->strings, more->path),
				   string_pool_get(&later->strings, more->build_id), more))
				return false;
	}
	return true;
}

static int compare_binaries(const void *left, const void *right)
{
	const struct blamed_binary *a = left;
	const struct blamed_binary *b = right;

	return COMPARE(b->count, a->count) ?: COMPARE(a->path, b->path);
}

void quality_sort(struct quality *quality)
{
	for (enum defect defect = 0; defect < DEFECT_COUNT; defect++)
		array_sort(&quality->defects[defect].binaries, compare_binaries);
}

static int add(const struct selected *selected, void *state, struct hc_error *error)
{
	return quality_add(*(struct quality **)state, selected) ? 0 : error_memory(error);
}

static int merge(void *state, void *later, struct hc_error *error)
{
	return quality_merge(*(struct quality **)state, *(struct quality **)later)
		       ? 0
		       : error_memory(error);
}

static int finish(void *state, struct hc_error *error UNUSED)
{
	quality_sort(*(struct quality **)state);
	return 0;
}

void quality_scan(struct scan *scan, struct quality *quality, const struct selection *selection)
{
	static const struct analysis analysis = { sizeof(struct quality *), scan_want_samples, add,
						  merge, .finish = finish };

	scan_add(scan, &analysis, selection, NULL, (void *)&quality);
}

void quality_free(struct quality *quality)
{
	for (enum defect defect = 0; defect < DEFECT_COUNT; defect++)
		row_set_free(&quality->defects[defect].binaries.set);
	string_pool_free(&quality->strings);
}
