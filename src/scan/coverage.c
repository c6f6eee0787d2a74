#include "scan/coverage.h"

#include <stdio.h>

#include "base/clock.h"
#include "scan/selection.h"
#include "store/outage.h"

enum {
	MOST_MARKS = 1000,
	MOST_SEPARATE_LOSSES = 1000,
	MOST_NAMED_LOSSES = 1500, /* with room for new cgroups */
	MOST_LOSSES = 2000,       /* and for new kinds */
};

#define COPY_TEXT(field, chunk, string) \
	snprintf(field, sizeof(field), "%s", chunk_text(chunk, string))

struct loss loss_from_row(const struct chunk *chunk, const struct chunk_loss *row)
{
	struct loss loss = { .count = row->count, .since = row->since, .until = row->until };

	COPY_TEXT(loss.kind, chunk, row->kind);
	COPY_TEXT(loss.cgroup, chunk, chunk->cgroups.items[row->cgroup].path);
	return loss;
}

bool loss_is_like(const struct loss *a, const struct loss *b)
{
	return strcmp(a->kind, b->kind) == 0 && strcmp(a->cgroup, b->cgroup) == 0;
}

static struct loss *last_like(struct coverage *coverage, const struct loss *loss)
{
	for (size_t i = coverage->losses.count; i-- > 0;)
		if (loss_is_like(&coverage->losses.items[i], loss))
			return &coverage->losses.items[i];
	return NULL;
}

bool coverage_put_loss(struct coverage *coverage, const struct loss *loss)
{
	size_t count = coverage->losses.count;
	struct loss added = *loss;
	struct loss *last = last_like(coverage, &added);

	if (!last && count >= MOST_NAMED_LOSSES) {
		added.cgroup[0] = '\0';
		if (count >= MOST_LOSSES && !last_like(coverage, &added))
			snprintf(added.kind, sizeof(added.kind), "other");
		last = last_like(coverage, &added);
	}

	bool near = last && (__int128)loss->since - last->until <= SECOND &&
		    (__int128)last->since - loss->until <= SECOND;

	if (!near && !(last && count >= MOST_SEPARATE_LOSSES))
		return array_append(&coverage->losses, added);
	last->count += loss->count;
	last->since = MIN(last->since, loss->since);
	last->until = MAX(last->until, loss->until);
	return true;
}

bool coverage_add_loss(struct coverage *coverage, enum loss_kind kind, uint64_t count,
		       int64_t since, int64_t until)
{
	struct loss loss = { .count = count, .since = since, .until = until };

	snprintf(loss.kind, sizeof(loss.kind), "%s", loss_name(kind));
	return coverage_put_loss(coverage, &loss);
}

static bool add_mark(struct coverage *coverage, const struct mark *mark)
{
	if (coverage->marks.count == MOST_MARKS)
		array_remove(&coverage->marks, 0, 1);
	return array_append(&coverage->marks, *mark);
}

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
		if (!add_mark(coverage, &mark))
			return false;
	}
	return true;
}

void coverage_add_recorded(struct coverage *coverage, int64_t since, int64_t until)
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

static bool add_outage(struct coverage *coverage, const struct source *source,
		       struct store_span asked)
{
	while (source->inner)
		source = source->inner;

	struct store_span part = { MAX(source->outage.since, asked.since),
				   MIN(source->outage.until, asked.until) };

	return part.since >= part.until ||
	       coverage_add_loss(coverage, LOSS_FULL_DISK, outage_seconds(part), part.since,
				 part.until);
}

bool coverage_begin(struct coverage *coverage, const struct source *source, int64_t since,
		    int64_t until)
{
	const struct store_span *spans = source->spans;
	size_t count = source->span_count;
	struct store_span asked = { since, until };

	if (since == BEFORE_ALL_TIME && count)
		since = MIN(spans[0].since, until);
	if (until == AFTER_ALL_TIME)
		until = count ? MAX(spans[count - 1].until, since) : since;
	*coverage = (struct coverage){ .since = since, .until = until };
	for (size_t i = 0; i < count; i++) {
		int64_t gap_since = i ? MAX(spans[i - 1].until, since) : until;
		int64_t gap_until = MIN(spans[i].since, until);

		if (gap_since < gap_until &&
		    !coverage_add_loss(coverage, LOSS_GAP, 1, gap_since, gap_until))
			return false;
		coverage_add_recorded(coverage, spans[i].since, spans[i].until);
	}
	return add_outage(coverage, source, asked);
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

bool coverage_add_truncated(struct coverage *coverage, const struct selected *selected)
{
	selected_for_each(sample, selected)
		if ((sample->flags & CHUNK_SAMPLE_TRUNCATED) &&
		    !coverage_add_loss(coverage, LOSS_TRUNCATED_STACKS,
				       (uint64_t)sample->repeats + 1, sample->time, sample->time))
			return false;
	return true;
}

static void add_weights(struct sample_weights *sum, const struct sample_weights *more)
{
	sum->all += more->all;
	sum->unnamed_threads += more->unnamed_threads;
	sum->unread_code += more->unread_code;
	sum->truncated += more->truncated;
}

bool coverage_merge(struct coverage *coverage, const struct coverage *later)
{
	bool done = true;

	array_for_each(loss, &later->losses)
		done &= coverage_put_loss(coverage, loss);
	array_for_each(mark, &later->marks)
		done &= add_mark(coverage, mark);
	add_weights(&coverage->basis.samples, &later->basis.samples);
	add_weights(&coverage->basis.waits, &later->basis.waits);
	return done;
}

static int compare_losses(const void *left, const void *right)
{
	const struct loss *a = left;
	const struct loss *b = right;

	return COMPARE(a->since, b->since) ?: strcmp(a->kind, b->kind) ?: strcmp(a->cgroup, b->cgroup);
}

void coverage_sort(struct coverage *coverage)
{
	array_sort(&coverage->losses, compare_losses);
}

void coverage_free(struct coverage *coverage)
{
	array_free(&coverage->losses);
	array_free(&coverage->marks);
}
