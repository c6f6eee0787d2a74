#include "query/coverage.h"

#include <stdio.h>

#include "base/clock.h"
#include "query/selection.h"

enum {
	MOST_MARKS = 1000,
	MOST_SEPARATE_LOSSES = 1000,
	MOST_LOSSES = 2 * MOST_SEPARATE_LOSSES, /* the rest is room for new kinds */
};

static struct loss *last_of_kind(struct coverage *coverage, const char *kind)
{
	for (size_t i = coverage->losses.count; i-- > 0;)
		if (strcmp(coverage->losses.items[i].kind, kind) == 0)
			return &coverage->losses.items[i];
	return NULL;
}

bool coverage_add_loss(struct coverage *coverage, const char *kind, uint64_t count, int64_t since,
		       int64_t until)
{
	struct loss loss = { .count = count, .since = since, .until = until };

	snprintf(loss.kind, sizeof(loss.kind), "%s",
		 coverage->losses.count < MOST_LOSSES ? kind : "other");

	struct loss *last = last_of_kind(coverage, loss.kind);
	bool near = last && (__int128)since - last->until <= SECOND &&
		    (__int128)last->since - until <= SECOND;

	if (!near && !(last && coverage->losses.count >= MOST_SEPARATE_LOSSES))
		return array_append(&coverage->losses, loss);
	last->count += count;
	last->since = MIN(last->since, since);
	last->until = MAX(last->until, until);
	return true;
}

#define COPY_TEXT(field, chunk, string) \
	snprintf(field, sizeof(field), "%s", chunk_text(chunk, string))

bool coverage_add_marks(struct coverage *coverage, const struct chunk *chunk)
{
	array_for_each(row, &chunk->marks) {
		struct mark mark = { .time = row->time };

		if (row->time < coverage->since || row->time >= coverage->until)
			continue;
		COPY_TEXT(mark.trigger, chunk, row->trigger);
		COPY_TEXT(mark.cgroup, chunk, chunk->cgroups.items[row->cgroup].path);
		COPY_TEXT(mark.reason, chunk, row->reason);
		COPY_TEXT(mark.snapshot, chunk, row->snapshot);
		if (coverage->marks.count == MOST_MARKS)
			array_remove(&coverage->marks, 0, 1);
		if (!array_append(&coverage->marks, mark))
			return false;
	}
	return true;
}

static void add_recorded(struct coverage *coverage, int64_t since, int64_t until)
{
	since = MAX(since, MAX(coverage->since, coverage->recorded_until));
	until = MIN(until, coverage->until);
	if (since >= until)
		return;
	if (coverage->recorded_ns == 0)
		coverage->recorded_since = since;
	coverage->recorded_until = until;
	coverage->recorded_ns += until - since;
}

bool coverage_begin(struct coverage *coverage, const struct source *source, int64_t since,
		    int64_t until)
{
	const struct store_span *spans = source->spans;
	size_t count = source->span_count;

	if (since == BEFORE_ALL_TIME && count)
		since = MIN(spans[0].since, until);
	if (until == AFTER_ALL_TIME)
		until = count ? MAX(spans[count - 1].until, since) : since;
	*coverage = (struct coverage){ .since = since, .until = until };
	for (size_t i = 0; i < count; i++) {
		int64_t gap_since = i ? MAX(spans[i - 1].until, since) : until;
		int64_t gap_until = MIN(spans[i].since, until);

		if (gap_since < gap_until &&
		    !coverage_add_loss(coverage, "gap", 1, gap_since, gap_until))
			return false;
		add_recorded(coverage, spans[i].since, spans[i].until);
	}
	return true;
}

void coverage_move(struct coverage *coverage, const struct source *source, int64_t since,
		   int64_t until)
{
	coverage->since = MAX(since, source->spans->since);
	coverage->until = MIN(until, source->spans->until);
	coverage->recorded_since = coverage->since;
	coverage->recorded_until = coverage->until;
	coverage->recorded_ns = coverage->until - coverage->since;
}

void coverage_free(struct coverage *coverage)
{
	array_free(&coverage->losses);
	array_free(&coverage->marks);
}
