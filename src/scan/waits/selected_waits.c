#include "scan/waits/selected_waits.h"

#include <stdio.h>

#include "host/cgroup_pattern.h"

/* How far past the end of the range to look for the waker of a wait that outlasts it. */
#define LOOK_AHEAD_NS (30 * SECOND)

enum {
	MOST_NEW_NAMES = 1 << 16,
	MOST_NAMES = 1 << 22,
};

static int64_t after(int64_t time, uint64_t us)
{
	return (int64_t)((uint64_t)time + us * MICROSECOND);
}

static int tell_span(struct wait_walk *walk, const struct chunk_wait_span *span,
		     struct hc_error *error)
{
	const struct wait_watch *watch = &walk->watch;
	int64_t end = span->length_us ? after(span->start, span->length_us) : watch->stretch_until;
	struct blocked blocked = {
		.thread = span->thread,
		.stack = span->stack,
		.waker = span->waker,
		.flags = span->flags | span->end_flags,
		.since = MAX(after(span->start, span->summed_us),
			     MAX(watch->since, watch->stretch_since)),
		.until = MIN(end, watch->until),
		.count = 1,
		.longest_start = span->start,
		.longest_ns = (int64_t)((uint64_t)end - (uint64_t)span->start),
		.summed_ns = after(0, span->summed_us),
		.is_span = true,
		.ongoing = !span->length_us,
	};

	if (!span->length_us &&
	    !wait_edges_add(&walk->edges, watch, walk->names->threads.items[span->thread].tid,
			    span->start, end))
		return error_memory(error);
	if (span->summed_us) {
		struct blocked summed = blocked;

		summed.count = blocked.until <= blocked.since;
		summed.each_ns = blocked.longest_ns;
		summed.longest_tid = walk->names->threads.items[span->thread].tid;
		if (wait_parts_end(&walk->parts, summed,
				   wait_watch_overlap(watch, span->start,
						      after(span->start, span->summed_us)),
				   error) < 0)
			return -1;
	}
	if (blocked.until <= blocked.since)
		return 0;
	blocked.ns = blocked.until - blocked.since;
	blocked.brief = !span->stack && blocked.longest_ns < walk->threshold_ns;
	return walk->visit(&blocked, walk->context, error);
}

static int tell_open_spans(struct wait_walk *walk, struct hc_error *error)
{
	int result = 0;

	map_for_each(entry, &walk->open_spans)
		result = result < 0 ? result : tell_span(walk, entry->value, error);
	map_free_with_values(&walk->open_spans);
	return result < 0 ? result : wait_parts_flush(&walk->parts, error);
}

static int add_span(struct wait_walk *walk, const struct chunk_wait_span *row, uint32_t tid,
		    struct hc_error *error)
{
	struct copier *copier = &walk->copier;
	AUTO_FREE struct chunk_wait_span *span = map_remove(&walk->open_spans, tid);

	/* The row that ended the earlier one was damaged, or is not selected. */
	if (span && span->start != row->start) {
		span->length_us = row->start > span->start
					  ? ((uint64_t)row->start - (uint64_t)span->start) / 1000
					  : 0;
		if (span->length_us && tell_span(walk, span, error) < 0)
			return -1;
		free(TAKE(span));
	}
	/* One that begins after the range may never be seen to end, but outlasts its period. */
	if ((row->length_us || row->start >= walk->watch.until) &&
	    !wait_edges_add(&walk->edges, &walk->watch, (int32_t)tid, row->start,
			    row->length_us ? after(row->start, row->length_us)
					   : MAX(row->start, walk->watch.stretch_until)))
		return error_memory(error);
	/* Most of what is read, from the checkpoint on, was over before the range. */
	if (row->start >= walk->watch.until ||
	    (row->length_us && after(row->start, row->length_us) <= walk->watch.since))
		return 0;
	if (!span && !(span = calloc(1, sizeof(*span))))
		return error_memory(error);
	span->start = row->start;
	span->thread = span->thread ?: copier_copy(copier, TABLE_THREADS, row->thread);
	span->stack = copier_copy(copier, TABLE_STACKS, row->stack) ?: span->stack;
	span->flags |= row->flags;
	span->waker = copier_copy(copier, TABLE_THREADS, row->waker);
	span->end_flags = row->end_flags;
	span->length_us = row->length_us;
	span->summed_us = row->summed_us ?: span->summed_us;
	if (span->length_us)
		return tell_span(walk, span, error);
	if (!map_put(&walk->open_spans, tid, span))
		return error_memory(error);
	span = NULL;
	return 0;
}

static int64_t share_of(uint64_t amount, double share)
{
	return (int64_t)((double)amount * share + 0.5);
}

static int tell_sum(struct wait_walk *walk, const struct period_row *row, double share,
		    struct hc_error *error)
{
	const struct chunk_wait_sum *sum = &row->sum;
	const struct wait_watch *watch = &walk->watch;
	struct blocked blocked = {
		.thread = sum->thread,
		.stack = sum->stack,
		.waker = sum->waker,
		.flags = sum->flags,
		.since = row->period.since,
		.until = row->period.until,
		.longest_start = after(row->period.until, -sum->longest_age_us),
		.longest_ns = after(0, sum->longest_us),
		.longest_tid = sum->longest_tid,
	};
	int64_t longest_end = after(blocked.longest_start, sum->longest_us);

	/* Of the longest, it is known exactly when it was. */
	blocked.ns = wait_watch_overlap(watch, blocked.longest_start, longest_end);
	blocked.count = blocked.ns > 0;
	if (sum->count > 1) {
		blocked.ns += share_of((sum->us - MIN(sum->longest_us, sum->us)) * 1000, share);
		blocked.count += (uint64_t)share_of(sum->count - 1, share);
	} else {
		blocked.since = blocked.longest_start;
		blocked.until = longest_end;
	}
	blocked.since = MAX(blocked.since, watch->since);
	blocked.until = MIN(blocked.until, watch->until);
	return blocked.ns > 0 ? walk->visit(&blocked, walk->context, error) : 0;
}

/*
 * Release 0.1.0 stored waits that did not fit as brief. But a thread cannot have more brief waits
 * than it has turns on a CPU, which are counted unless it was throttled.
 */
static struct chunk_thread_time mend_brief(struct chunk_thread_time time, uint64_t threshold_us)
{
	unsigned __int128 turns = 1;

	for (size_t index = 0; index < WAIT_CLASS_COUNT; index++)
		turns += time.cpu_waits[index];
	if (time.brief_us > turns * threshold_us && !time.throttled_us) {
		time.unexplained_us += time.brief_us;
		time.brief_us = 0;
	}
	return time;
}

static int tell_row(struct wait_walk *walk, const struct period_row *row, double share,
		    struct hc_error *error)
{
	const struct chunk_wait_period *period = &row->period;

	if (row->kind == PERIOD_SUM)
		return tell_sum(walk, row, share, error);
	if (row->kind == PERIOD_CONTENDER)
		return walk->visit_contender(
			&(struct thread_contender){ row->contender.holder, row->selected,
						    share_of(row->contender.us * 1000, share) },
			walk->context, error);
	return walk->visit_time(
		&(struct thread_time){
			row->time.thread, MAX(period->since, walk->watch.since),
			MIN(period->until, walk->watch.until), share, period->until - period->since,
			row->tid < 0 ? row->time : mend_brief(row->time, period->threshold_us) },
		walk->context, error);
}

static bool is_cut(const struct wait_walk *walk, const struct chunk_wait_period *period)
{
	return period->since < walk->watch.since || period->until > walk->watch.until;
}

static int add_row(struct wait_walk *walk, const struct period_row *row, struct hc_error *error)
{
	if (!is_cut(walk, &row->period))
		return tell_row(walk, row, 1, error);
	return array_append(&walk->at_edges, *row) ? 0 : error_memory(error);
}

/* False if the thread is not selected or the period is not in the range. */
static bool begin_row(const struct wait_walk *walk, const struct selected *selected,
		      uint32_t period, uint32_t thread, struct period_row *row)
{
	row->period = selected->chunk->wait_periods.items[period];
	row->tid = selected->chunk->threads.items[thread].tid;
	return selected->threads[thread] &&
	       wait_watch_overlap(&walk->watch, row->period.since, row->period.until);
}

static struct chunk_wait_sum import_sum(struct copier *copier, struct chunk_wait_sum sum)
{
	sum.thread = copier_copy(copier, TABLE_THREADS, sum.thread);
	sum.stack = copier_copy(copier, TABLE_STACKS, sum.stack);
	sum.waker = copier_copy(copier, TABLE_THREADS, sum.waker);
	return sum;
}

static int add_sums(struct wait_walk *walk, const struct selected *selected, struct hc_error *error)
{
	struct period_row row = { .kind = PERIOD_SUM };

	array_for_each(sum, &selected->chunk->wait_sums) {
		bool is_in_range = begin_row(walk, selected, sum->period, sum->thread, &row);

		if (sum->flags & CHUNK_WAIT_PARTS) {
			if (!selected->threads[sum->thread] ||
			    row.period.until <= walk->watch.since)
				continue;
			row.sum = import_sum(&walk->copier, *sum);
			if (wait_parts_add(&walk->parts, &row.period, &row.sum, error) < 0)
				return -1;
			continue;
		}
		if (!is_in_range)
			continue;

		int64_t start = after(row.period.until, -sum->longest_age_us);

		if (is_cut(walk, &row.period) && row.tid >= 0 &&
		    !wait_edges_add(&walk->edges, &walk->watch, row.tid, start,
				    after(start, sum->longest_us)))
			return error_memory(error);
		row.sum = import_sum(&walk->copier, *sum);
		if (add_row(walk, &row, error) < 0)
			return -1;
	}
	return 0;
}

static int add_times(struct wait_walk *walk, const struct selected *selected,
		     struct hc_error *error)
{
	struct period_row row = { .kind = PERIOD_TIME };

	array_for_each(time, &selected->chunk->thread_times) {
		if (!begin_row(walk, selected, time->period, time->thread, &row))
			continue;
		row.time = *time;
		row.time.thread = copier_copy(&walk->copier, TABLE_THREADS, time->thread);
		if (add_row(walk, &row, error) < 0)
			return -1;
	}
	return 0;
}

static int add_contenders(struct wait_walk *walk, const struct selected *selected,
			  struct hc_error *error)
{
	const struct chunk *chunk = selected->chunk;
	struct period_row row = { .kind = PERIOD_CONTENDER };

	array_for_each(contender, &chunk->contenders) {
		if (!begin_row(walk, selected, contender->period, contender->thread, &row))
			continue;

		uint32_t cgroup = chunk->threads.items[contender->holder].cgroup;

		row.contender = *contender;
		row.contender.holder = copier_copy(&walk->copier, TABLE_THREADS, contender->holder);
		row.selected = selected->threads[contender->holder] &&
			       cgroup_pattern_matches(chunk_text(chunk, chunk->scope),
						      chunk_cgroup_path(chunk, cgroup));
		if (add_row(walk, &row, error) < 0)
			return -1;
	}
	return 0;
}

static int add_periods(struct wait_walk *walk, const struct chunk *chunk, struct hc_error *error)
{
	for (uint32_t row = 1; row < chunk->wait_periods.count; row++) {
		const struct chunk_wait_period *period = &chunk->wait_periods.items[row];

		if (wait_watch_breaks(&walk->watch, period) && tell_open_spans(walk, error) < 0)
			return -1;
		wait_watch_add(&walk->watch, period);
		if (period->since < walk->watch.until)
			walk->threshold_ns = after(0, period->threshold_us);
	}
	return 0;
}

static bool note_if_hidden(struct wait_walk *walk, const struct selected *selected, uint32_t period,
			   uint32_t thread)
{
	const struct chunk *chunk = selected->chunk;
	const struct chunk_wait_period *when = &chunk->wait_periods.items[period];

	if (selected->threads[thread] ||
	    !wait_watch_overlap(&walk->watch, when->since, when->until) ||
	    !folded_threads_may_hide(&walk->folded, chunk, thread))
		return true;

	struct loss loss = loss_from_row(
		chunk, &(struct chunk_loss){ when->since, when->until, 1,
					     .cgroup = chunk->threads.items[thread].cgroup });

	snprintf(loss.kind, sizeof(loss.kind), "%s", loss_name(LOSS_THREADS_NOT_TOLD_APART));
	walk->is_partial = true;
	return coverage_put_loss(walk->coverage, &loss);
}

static bool note_hidden_rows(struct wait_walk *walk, const struct selected *selected)
{
	bool done = folded_threads_learn(&walk->folded, selected, walk->selection);

	array_for_each(time, &selected->chunk->thread_times)
		done &= note_if_hidden(walk, selected, time->period, time->thread);
	array_for_each(sum, &selected->chunk->wait_sums)
		done &= note_if_hidden(walk, selected, sum->period, sum->thread);
	return done;
}

static size_t count_names(const struct chunk *names)
{
	return (size_t)names->threads.count + names->stacks.count;
}

/* Only what has yet to be visited keeps its names. */
static int renew_names(struct wait_walk *walk, struct hc_error *error)
{
	struct copier *copier = &walk->copier;

	if (walk->forget_names(walk->context, error) < 0)
		return -1;

	struct chunk *old = walk->names;
	struct chunk *fresh = chunk_new();

	if (!fresh || !copier_begin(copier, old)) {
		chunk_free(fresh);
		return error_memory(error);
	}
	copier->to = walk->names = fresh;
	map_for_each(entry, &walk->open_spans) {
		struct chunk_wait_span *span = entry->value;

		span->thread = copier_copy(copier, TABLE_THREADS, span->thread);
		span->stack = copier_copy(copier, TABLE_STACKS, span->stack);
		span->waker = copier_copy(copier, TABLE_THREADS, span->waker);
	}
	array_for_each(row, &walk->at_edges) {
		if (row->kind == PERIOD_SUM)
			row->sum = import_sum(copier, row->sum);
		else if (row->kind == PERIOD_TIME)
			row->time.thread = copier_copy(copier, TABLE_THREADS, row->time.thread);
		else
			row->contender.holder =
				copier_copy(copier, TABLE_THREADS, row->contender.holder);
	}
	array_for_each(blocked, &walk->postponed) {
		blocked->thread = copier_copy(copier, TABLE_THREADS, blocked->thread);
		blocked->stack = copier_copy(copier, TABLE_STACKS, blocked->stack);
		blocked->waker = copier_copy(copier, TABLE_THREADS, blocked->waker);
	}
	wait_parts_import(&walk->parts);
	walk->kept_names = count_names(fresh);
	chunk_free(old);
	return 0;
}

int wait_walk_add(struct wait_walk *walk, const struct selected *selected, struct hc_error *error)
{
	const struct chunk *chunk = selected->chunk;

	if (walk->forget_names && count_names(walk->names) > walk->kept_names + MOST_NEW_NAMES &&
	    renew_names(walk, error) < 0)
		return -1;
	if (!copier_begin(&walk->copier, chunk) || !note_hidden_rows(walk, selected))
		return error_memory(error);
	/* Sums come before spans, since a span may go on from where its parts left off. */
	if (add_periods(walk, chunk, error) < 0 || add_sums(walk, selected, error) < 0)
		return -1;
	for (uint32_t row = 1; row < chunk->wait_spans.count; row++) {
		const struct chunk_wait_span *span = &chunk->wait_spans.items[row];

		if (selected->threads[span->thread] &&
		    add_span(walk, span, (uint32_t)chunk->threads.items[span->thread].tid, error) <
			    0)
			return -1;
	}
	if ((walk->visit_time && add_times(walk, selected, error) < 0) ||
	    (walk->visit_contender && add_contenders(walk, selected, error) < 0))
		return -1;
	if (walk->names->failed || count_names(walk->names) > MOST_NAMES)
		return error_set(error, ENOMEM,
				 "the waits are too many to hold; ask for a shorter range or fewer "
				 "threads");
	return 0;
}

/* The time in a row that is not known to the instant. */
static double spread_ns(const struct period_row *row)
{
	const struct chunk_thread_time *time = &row->time;

	if (row->kind == PERIOD_SUM)
		return 1000 * (double)(row->sum.us - MIN(row->sum.longest_us, row->sum.us));
	if (row->kind == PERIOD_CONTENDER)
		return 0;
	return 1000 *
	       ((double)time->on_cpu_us + (double)time->cpu_wait_us + (double)time->throttled_us +
		(double)time->brief_us + (double)time->unexplained_us);
}

/* Which long waits are those of a folded row's threads is unknown, so it makes up for all. */
static double share_of_folded(struct wait_walk *walk, const struct chunk_wait_period *period)
{
	double even = wait_watch_fraction(&walk->watch, period);
	double shortfall_ns = wait_edges_shortfall(&walk->edges, &walk->watch, period);
	double folded_ns = 0;

	array_for_each(row, &walk->at_edges) {
		if (row->period.since != period->since)
			continue;
		if (row->tid < 0)
			folded_ns += spread_ns(row);
		else
			shortfall_ns -=
				spread_ns(row) *
				(wait_edges_share(&walk->edges, &walk->watch, row->tid, period) -
				 even);
	}
	return MIN(MAX(even + shortfall_ns / MAX(folded_ns, 1), 0), 1);
}

static int tell_edges(struct wait_walk *walk, struct hc_error *error)
{
	/* For the period at each end. */
	double folded_shares[2] = { -1, -1 };

	array_for_each(row, &walk->at_edges) {
		double *folded = &folded_shares[row->period.since >= walk->watch.since];

		if (row->tid < 0 && *folded < 0)
			*folded = share_of_folded(walk, &row->period);

		double share = row->tid < 0 ? *folded
					    : wait_edges_share(&walk->edges, &walk->watch, row->tid,
							       &row->period);

		if (tell_row(walk, row, share, error) < 0)
			return -1;
	}
	return 0;
}

int wait_walk_want(struct wait_walk *walk, struct scan_entry *entry, struct hc_error *error)
{
	struct want *want = &entry->want;
	struct coverage *coverage = entry->coverage;

	want->tables = TABLES_WAITS;
	want->from_checkpoint = true;
	want_widen(want, SOURCE_LATENESS_NS, LOOK_AHEAD_NS);
	walk->selection = want->selection;
	walk->coverage = coverage;
	walk->watch = (struct wait_watch){ .since = coverage->since, .until = coverage->until };
	walk->parts = (struct wait_parts){ &walk->watch, &walk->copier, walk->visit, walk->context,
					   .wants_wakers = walk->wants_wakers };
	walk->copier.to = walk->names = chunk_new();
	return walk->names ? 0 : error_memory(error);
}

int wait_walk_finish(struct wait_walk *walk, struct hc_error *error)
{
	return tell_open_spans(walk, error) < 0 ? -1 : tell_edges(walk, error);
}

void wait_walk_free(struct wait_walk *walk)
{
	map_free_with_values(&walk->open_spans);
	wait_edges_free(&walk->edges);
	wait_parts_free(&walk->parts);
	folded_threads_free(&walk->folded);
	array_free(&walk->at_edges);
	array_free(&walk->postponed);
	copier_free(&walk->copier);
	chunk_free(walk->names);
}
