#include "scan/sample_gaps.h"

enum {
	MOST_GAPS = 1 << 20
};

static bool add(struct sample_gaps *gaps, int64_t since, int64_t until)
{
	gaps->is_sorted = false;
	if (gaps->ahead.count < MOST_GAPS)
		return array_append(&gaps->ahead, (struct store_span){ since, until });

	struct store_span *last = array_last(&gaps->ahead);

	*last = (struct store_span){ MIN(last->since, since), MAX(last->until, until) };
	return true;
}

bool sample_gaps_add_losses(struct sample_gaps *gaps, const struct chunk *chunk)
{
	array_for_each(loss, &chunk->losses)
		if ((loss_describe(chunk_text(chunk, loss->kind))->flags & LOSS_HIDES_SAMPLES) &&
		    !add(gaps, loss->since, loss->until))
			return false;
	return true;
}

bool sample_gaps_add_gaps(struct sample_gaps *gaps, const struct source *source)
{
	for (size_t i = 1; i < source->span_count; i++)
		if (!add(gaps, source->spans[i - 1].until, source->spans[i].since))
			return false;
	return true;
}

static int latest_first(const void *left, const void *right)
{
	const struct store_span *a = left;
	const struct store_span *b = right;

	return COMPARE(b->since, a->since);
}

bool sample_gaps_touch(struct sample_gaps *gaps, int64_t since, int64_t until)
{
	if (!gaps->is_sorted)
		array_sort(&gaps->ahead, latest_first);
	gaps->is_sorted = true;
	/* A loss begins at the last record that was kept, and ends at the next. */
	for (; gaps->ahead.count && array_last(&gaps->ahead)->since < until; gaps->ahead.count--)
		gaps->blind_until = MAX(gaps->blind_until, array_last(&gaps->ahead)->until);
	return gaps->blind_until > since;
}

void sample_gaps_free(struct sample_gaps *gaps)
{
	array_free(&gaps->ahead);
}
