#include "analysis/diff/build_changes.h"

/* A stray run of another build, in some other container, is no change. */
enum {
	FEWEST_SAMPLES = 5,
	LEAST_PERCENT_OF_BINARY = 1,
	LEAST_PERCENT_OF_ALL = 5,
	FEWEST_FRAMES_TO_JUDGE = 20,
};

/* A build over the sides that are looked at. */
struct run {
	const struct build *build;
	struct build_use use;
};

typedef ARRAY(struct run) run_list;

static int compare_runs(const void *left, const void *right)
{
	const struct run *a = left;
	const struct run *b = right;

	return COMPARE(a->build->binary, b->build->binary)
		       ?: COMPARE(a->use.span.since, b->use.span.since);
}

static struct build_use joined(struct build_use earlier, struct build_use later)
{
	return (struct build_use){
		earlier.frames + later.frames,
		earlier.nameless_frames + later.nameless_frames,
		earlier.samples + later.samples,
		{ (earlier.samples ? earlier : later).span.since,
		  (later.samples ? later : earlier).span.until },
	};
}

/* By binary, and then by when each began. */
static bool list_runs(const struct builds *builds, bool in_both_sides, uint64_t fewest_samples,
		      run_list *runs)
{
	array_for_each(build, &builds->list) {
		struct run run = { build, build->sides[BUILD_AFTER] };

		if (in_both_sides)
			run.use = joined(build->sides[BUILD_BEFORE], run.use);
		if (run.use.samples >= fewest_samples && !array_append(runs, run))
			return false;
	}
	array_sort(runs, compare_runs);
	return true;
}

static const struct run *end_of_binary(const run_list *runs, const struct run *first)
{
	const struct run *end = first;

	while (end < runs->items + runs->count && end->build->binary == first->build->binary)
		end++;
	return end;
}

/* A rolling update runs both for a while. Two that run side by side have little time alone. */
static bool succeeds(struct store_span earlier, struct store_span later)
{
	int64_t overlap_ns = MAX(earlier.until - later.since, 0);

	return MIN(later.since - earlier.since, later.until - earlier.until) > overlap_ns / 4;
}

static struct replacement replacement_at(const struct run *first, const struct run *end,
					 const struct run *later)
{
	const struct run *earlier = later - 1;
	struct replacement found = {
		later->build->binary,
		{ earlier->build->id, later->build->id },
		{ { BEFORE_ALL_TIME, MIN(earlier->use.span.until, later->use.span.since) },
		  { MAX(earlier->use.span.until, later->use.span.since), AFTER_ALL_TIME } },
	};

	if (earlier > first && earlier[-1].use.span.until < found.alone[BUILD_BEFORE].until)
		found.alone[BUILD_BEFORE].since = earlier[-1].use.span.until;
	if (later + 1 < end && later[1].use.span.since > found.alone[BUILD_AFTER].since)
		found.alone[BUILD_AFTER].until = later[1].use.span.since;
	return found;
}

bool builds_find_replacement(const struct builds *builds, bool in_both_sides, int64_t time,
			     struct replacement *replacement)
{
	AUTO_ARRAY run_list runs = { 0 };
	uint64_t all = builds->samples[BUILD_AFTER] + in_both_sides * builds->samples[BUILD_BEFORE];
	uint64_t most_frames = 0;

	*replacement = (struct replacement){ 0 };
	if (!list_runs(builds, in_both_sides, FEWEST_SAMPLES, &runs))
		return false;
	for (const struct run *first = runs.items, *end; first && first <= array_last(&runs);
	     first = end) {
		const struct run *chosen = NULL;

		end = end_of_binary(&runs, first);
		for (const struct run *later = first + 1; later < end; later++)
			if (later[-1].build->id && later->build->id &&
			    succeeds(later[-1].use.span, later->use.span) &&
			    (later[-1].use.samples + later->use.samples) * 100 >=
				    all * LEAST_PERCENT_OF_ALL &&
			    (!chosen || llabs(later->use.span.since - time) <
						llabs(chosen->use.span.since - time)))
				chosen = later;
		if (chosen && chosen[-1].use.frames + chosen->use.frames > most_frames) {
			most_frames = chosen[-1].use.frames + chosen->use.frames;
			*replacement = replacement_at(first, end, chosen);
		}
	}
	return true;
}

/* Whether one side has a build that the other lacks. */
static bool differ_by_id(const struct run *first, const struct run *end)
{
	uint64_t frames[BUILD_SIDES] = { 0 };
	uint64_t lone[BUILD_SIDES] = { 0 };
	bool differ = false;

	for (const struct run *run = first; run < end; run++)
		for (int side = 0; side < BUILD_SIDES; side++) {
			frames[side] += run->build->sides[side].frames;
			if (!run->build->sides[!side].frames)
				lone[side] += run->build->sides[side].frames;
		}
	for (int side = 0; side < BUILD_SIDES; side++)
		differ |= lone[side] * 100 >= frames[side] * LEAST_PERCENT_OF_BINARY;
	return differ && frames[BUILD_BEFORE] && frames[BUILD_AFTER];
}

static bool only_one_has_names(const struct run *first, const struct run *end)
{
	bool named = false;
	bool stripped = false;

	for (const struct run *run = first; run < end; run++) {
		if (run->use.frames < FEWEST_FRAMES_TO_JUDGE)
			continue;
		named |= run->use.nameless_frames * 50 < run->use.frames;
		stripped |= run->use.nameless_frames * 2 > run->use.frames;
	}
	return named && stripped;
}

/* `shared` has, by build, the nameless frames in functions that both sides met. */
static bool differ_by_address(const struct builds *builds, const uint64_t *shared,
			      const struct run *first, const struct run *end)
{
	for (const struct run *run = first; run < end; run++) {
		const struct build_use *sides = run->build->sides;

		if (!run->build->id &&
		    MIN(sides[BUILD_BEFORE].nameless_frames, sides[BUILD_AFTER].nameless_frames) >=
			    FEWEST_FRAMES_TO_JUDGE &&
		    shared[run->build - builds->list.items] * 2 < run->use.nameless_frames)
			return true;
	}
	return false;
}

static int compare_unmatched(const void *left, const void *right)
{
	const struct unmatched_binary *a = left;
	const struct unmatched_binary *b = right;

	return COMPARE(b->frames, a->frames) ?: COMPARE(a->binary, b->binary);
}

bool builds_find_unmatched(const struct builds *builds, unmatched_list *unmatched)
{
	AUTO_ARRAY run_list runs = { 0 };
	AUTO_FREE uint64_t *shared = calloc(builds->list.count + 1, sizeof(*shared));

	if (!shared || !list_runs(builds, true, 0, &runs))
		return false;
	array_for_each(function, &builds->functions)
		if (function->frames[BUILD_BEFORE] && function->frames[BUILD_AFTER])
			shared[function->build] +=
				function->frames[BUILD_BEFORE] + function->frames[BUILD_AFTER];
	for (const struct run *first = runs.items, *end; first && first <= array_last(&runs);
	     first = end) {
		struct unmatched_binary found = { .binary = first->build->binary };

		end = end_of_binary(&runs, first);
		for (const struct run *run = first; run < end; run++)
			found.frames += run->use.nameless_frames;

		bool ids_differ = differ_by_id(first, end);

		found.is_whole = only_one_has_names(first, end);
		found.lacks_id = !ids_differ;
		if (found.frames && (ids_differ || differ_by_address(builds, shared, first, end)) &&
		    !array_append(unmatched, found))
			return false;
	}
	array_sort(unmatched, compare_unmatched);
	return true;
}

void build_changes_free(struct build_changes *changes)
{
	builds_free(&changes->asked);
	builds_free(&changes->narrowed);
	array_free(&changes->unmatched);
}
