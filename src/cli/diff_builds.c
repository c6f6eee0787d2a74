#include "cli/diff_builds.h"

#include "analysis/diff/merged_source.h"
#include "sources/cached_source.h"

/* `builds` may be NULL. */
static int read_sides(const struct diff_sides *sides, struct builds *builds, struct hc_error *error)
{
	struct scan scan = question_scan(sides->subject);
	struct scan apart =
		sides->baseline->source ? question_scan(sides->baseline) : (struct scan){ 0 };
	struct scan *baseline_scan = apart.source ? &apart : &scan;

	if (builds) {
		builds_scan(baseline_scan, builds, &sides->baseline->selection, BUILD_BEFORE);
		builds_scan(&scan, builds, &sides->subject->selection, BUILD_AFTER);
	}
	sides->scan(&scan, baseline_scan, sides);
	if (apart.source && scan_run(&apart, error) < 0) {
		scan_cancel(&scan);
		return -1;
	}
	return scan_run(&scan, error);
}

/* False, with nothing changed, if that would leave a side empty. */
static bool part_at(const struct replacement *replacement, enum baseline_place place,
		    struct selection *range, struct selection *baseline)
{
	const struct store_span *alone = replacement->alone;
	struct store_span before = { baseline->since, baseline->until };
	struct store_span after = { MAX(range->since, alone[BUILD_AFTER].since),
				    MIN(range->until, alone[BUILD_AFTER].until) };

	/* No earlier than was scanned, since yet another build may have run there. */
	if (place == BASELINE_ADJACENT) {
		int64_t until = alone[BUILD_BEFORE].until;
		int64_t since = MAX(before.since, until - (before.until - before.since));

		before = (struct store_span){ MAX(since, alone[BUILD_BEFORE].since), until };
	}
	if (after.since >= after.until || before.since >= before.until)
		return false;
	range->since = after.since;
	range->until = after.until;
	baseline->since = before.since;
	baseline->until = before.until;
	return true;
}

static int part_at_new_build(const struct diff_sides *sides, struct build_changes *changes,
			     struct hc_error *error)
{
	struct selection *range = &sides->subject->selection;
	struct replacement found;

	if (!builds_find_replacement(&changes->asked, sides->place == BASELINE_ADJACENT,
				     range->since + (range->until - range->since) / 2, &found))
		return error_memory(error);
	if (!found.binary || !part_at(&found, sides->place, range, &sides->baseline->selection))
		return 0;
	changes->replacement = found;
	return read_sides(sides, &changes->narrowed, error);
}

int diff_read(const struct diff_sides *sides, struct build_changes *changes, struct hc_error *error)
{
	struct source **sources[] = { &sides->subject->source, &sides->baseline->source };
	size_t count = sides->baseline->source ? 2 : 1;

	if (!sides->subject->at && !sides->by_function)
		return read_sides(sides, NULL, error);
	/* A fleet's chunks are the answer to one want, and serve no other. */
	for (size_t i = 0; i < count && !sides->subject->fleet; i++)
		if (cached_source_wrap(sources[i], SPOOL_MEMORY / count, error) < 0)
			return -1;
	if (read_sides(sides, &changes->asked, error) < 0 ||
	    (sides->subject->at && part_at_new_build(sides, changes, error) < 0))
		return -1;
	if (sides->by_function &&
	    !builds_find_unmatched(build_changes_builds(changes), &changes->unmatched))
		return error_memory(error);
	if (!changes->unmatched.count)
		return 0;
	for (size_t i = 0; i < count; i++)
		if (merged_source_wrap(sources[i], changes, error) < 0)
			return -1;
	return read_sides(sides, NULL, error);
}
