#include "cli/diff_builds.h"

#include "analysis/diff/merged_source.h"

static int survey(struct builds *builds, struct question *subject, struct question *baseline,
		  struct hc_error *error)
{
	if (builds_add(builds, BUILD_BEFORE, baseline->source, &baseline->selection, error) < 0)
		return -1;
	return builds_add(builds, BUILD_AFTER, subject->source, &subject->selection, error);
}

/* False, with nothing changed, if that would leave a side empty. */
static bool part_at(const struct replacement *replacement, enum baseline_place place,
		    struct selection *range, struct selection *baseline)
{
	const struct store_span *alone = replacement->alone;
	struct store_span before = { baseline->since, baseline->until };
	struct store_span after = { MAX(range->since, alone[BUILD_AFTER].since),
				    MIN(range->until, alone[BUILD_AFTER].until) };

	/* No earlier than was surveyed, since yet another build may have run there. */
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

static int part_at_new_build(struct question *subject, struct question *baseline,
			     enum baseline_place place, struct build_changes *changes,
			     struct hc_error *error)
{
	struct selection *range = &subject->selection;
	struct replacement found;

	if (!builds_find_replacement(&changes->surveyed, place == BASELINE_ADJACENT,
				     range->since + (range->until - range->since) / 2, &found))
		return error_memory(error);
	if (!found.binary || !part_at(&found, place, range, &baseline->selection))
		return 0;
	changes->replacement = found;
	return survey(&changes->narrowed, subject, baseline, error);
}

int diff_fit_builds(struct question *subject, struct question *baseline, enum baseline_place place,
		    bool by_function, struct build_changes *changes, struct hc_error *error)
{
	if (!subject->at && !by_function)
		return 0;
	if (survey(&changes->surveyed, subject, baseline, error) < 0 ||
	    (subject->at && part_at_new_build(subject, baseline, place, changes, error) < 0))
		return -1;
	if (by_function &&
	    !builds_find_unmatched(build_changes_builds(changes), &changes->unmatched))
		return error_memory(error);
	if (!changes->unmatched.count)
		return 0;
	if (merged_source_wrap(&subject->source, changes, error) < 0)
		return -1;
	return merged_source_wrap(&baseline->source, changes, error);
}
