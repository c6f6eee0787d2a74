#include "scan/sample_gaps.h"

enum {
	MOST_SPOTS = 1 << 20
};

static bool add(struct sample_gaps *spots, int64_t since, int64_t until)
{
	spots->is_sorted = false;
	if (spots->ahead.count < MOST_SPOTS)
		return array_append(&spots->ahead, (struct store_span){ since, until });

	struct store_span *last = array_last(&spots->ahead);

	*last = (struct store_span){ MIN(last->since, since), MAX(last->until, until) };
	return true;
}

bool sample_gaps_add_losses(struct sample_gaps *spots, const struct chunk *chunk)
{
	array_for_each(loss, &chunk->losses)
		if ((loss_describe(chunk_text(chunk, loss->kind))->flags & LOSS_HIDES_SAMPLES) &&
		    !add(spots, loss->since, loss->until))
			return false;
	return true;
}

bool sample_gaps_add_gaps(struct sample_gaps *spots, const struct source *source)
{
	for (size_t i = 1; i < source->span_count; i++)
		if (!add(spots, source->spans[i - 1].until, source->spans[i].since))
			return false;
	return true;
}

static int latest_first(const void *left, const void *right)
{
	const struct store_span *a = left;
	const struct store_span *b = right;

	return COMPARE(b->since, a->since);
}

bool sample_gaps_touch(struct sample_gaps *spots, int64_t since, int64_t until)
{
	if (!spots->is_sorted)
		array_sort(&spots->ahead, latest_first);
	spots->is_sorted = true;
	/* A loss begins at the last record that was kept, and ends at the next. */
	for (; spots->ahead.count && array_last(&spots->ahead)->since < until; spots->ahead.count--)
		spots->blind_until = MAX(spots->blind_until, array_last(&spots->ahead)->until);
	return spots->blind_until > since;
}

void sample_gaps_free(struct sample_gaps *spots)
{
	array_free(&spots->ahead);
}
