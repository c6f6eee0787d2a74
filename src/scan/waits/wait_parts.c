#include "scan/waits/wait_parts.h"

enum {
	MOST_UNENDED = 1024
};

struct unended_waits {
	struct blocked waits; /* with all the time that is kept, and the rest as last seen */
	int64_t seen_until;
	/* Of the last of them to end. */
	uint32_t waker;
	uint32_t end_flags;
};

static int64_t scaled(uint64_t count, int64_t ns)
{
	return (int64_t)MIN((unsigned __int128)count * (uint64_t)ns, INT64_MAX);
}

/* What the range has of `count` waits that had lasted `each_ns` at `time`. */
static int64_t time_before(const struct wait_watch *watch, int64_t time, int64_t each_ns,
			   uint64_t count)
{
	return scaled(count, wait_watch_overlap(watch, time - each_ns, time));
}

/* They have ended, though no row said so under their thread and stack. */
static int visit_as_ended(struct wait_parts *parts, const struct unended_waits *unended, int64_t ns,
			  struct hc_error *error)
{
	struct blocked waits = unended->waits;

	waits.ns = ns;
	waits.count = 0;
	waits.longest_ns = 0;
	waits.waker = unended->waker;
	waits.flags |= unended->end_flags;
	return ns > 0 ? parts->visit(&waits, parts->context, error) : 0;
}

static int visit_unended(struct wait_parts *parts, const struct unended_waits *unended,
			 struct hc_error *error)
{
	struct blocked waits = unended->waits;
	bool is_current = unended->seen_until >= parts->watch->stretch_until - SOURCE_LATENESS_NS;
	int64_t ongoing_ns =
		time_before(parts->watch, unended->seen_until, waits.each_ns, waits.count);

	if (unended->waker || unended->end_flags || !is_current)
		waits.ns = is_current ? MIN(ongoing_ns, waits.ns) : 0;
	waits.ongoing = true;
	if (waits.ns > 0 && parts->visit(&waits, parts->context, error) < 0)
		return -1;
	return visit_as_ended(parts, unended, unended->waits.ns - waits.ns, error);
}

int wait_parts_flush(struct wait_parts *parts, struct hc_error *error)
{
	array_for_each(unended, &parts->unended)
		if (visit_unended(parts, unended, error) < 0)
			return -1;
	parts->unended.count = 0;
	return 0;
}

static bool are_same(const struct blocked *a, const struct blocked *b)
{
	return a->thread == b->thread && a->stack == b->stack &&
	       (a->flags & CHUNK_WAIT_IO) == (b->flags & CHUNK_WAIT_IO);
}

/* One period may have folded the same waits further than the next. */
static bool are_alike(const struct chunk *names, const struct blocked *a, const struct blocked *b)
{
	const struct chunk_thread *one = &names->threads.items[a->thread];
	const struct chunk_thread *other = &names->threads.items[b->thread];
	uint32_t flags = one->flags | other->flags;

	if (a->stack != b->stack &&
	    (!((a->flags | b->flags) & CHUNK_WAIT_SHORTENED) ||
	     names->stacks.items[a->stack].frame != names->stacks.items[b->stack].frame))
		return false;
	return (one->cgroup == other->cgroup || flags & CHUNK_THREAD_AND_BELOW) &&
	       (one->pid == other->pid || MIN(one->pid, other->pid) < 0) &&
	       (one->tid == other->tid || MIN(one->tid, other->tid) < 0) &&
	       (one->comm == other->comm || flags & CHUNK_THREAD_COMM_UNKNOWN);
}

static int keep(struct wait_parts *parts, struct blocked waits, int64_t until,
		struct hc_error *error)
{
	struct unended_waits *stalest = NULL;

	array_for_each(unended, &parts->unended) {
		if (are_same(&unended->waits, &waits)) {
			waits.since = unended->waits.since;
			waits.until = waits.ns ? waits.until : unended->waits.until;
			waits.ns += unended->waits.ns;
			unended->waits = waits;
			unended->seen_until = until;
			return 0;
		}
		if (!stalest || unended->seen_until < stalest->seen_until)
			stalest = unended;
	}

	struct unended_waits fresh = { waits, .seen_until = until };

	if (!waits.ns)
		return 0;
	if (!stalest || parts->unended.count < MOST_UNENDED)
		return array_append(&parts->unended, fresh) ? 0 : error_memory(error);
	if (visit_unended(parts, stalest, error) < 0)
		return -1;
	*stalest = fresh;
	return 0;
}

int wait_parts_end(struct wait_parts *parts, struct blocked ended, int64_t ns,
		   struct hc_error *error)
{
	for (int is_exact = 1; is_exact >= 0; is_exact--)
		array_for_each(unended, &parts->unended) {
			if (ns <= 0 ||
			    !(is_exact ? are_same(&unended->waits, &ended)
				       : are_alike(parts->copier->to, &unended->waits, &ended)))
				continue;

			struct blocked waits = unended->waits;

			unended->waker = waits.waker = ended.waker;
			unended->end_flags = ended.flags & CHUNK_WAIT_INTERRUPT;
			waits.flags |= unended->end_flags;
			waits.ns = MIN(ns, waits.ns);
			if (waits.ns <= 0)
				continue;
			waits.ongoing = ended.ongoing;
			waits.count = ended.count;
			waits.each_ns = ended.each_ns;
			waits.longest_start = ended.longest_start;
			waits.longest_ns = ended.longest_ns;
			waits.longest_tid = ended.longest_tid;
			ended.count = 0;
			unended->waits.ns -= waits.ns;
			ns -= waits.ns;
			if (parts->visit(&waits, parts->context, error) < 0)
				return -1;
		}
	return 0;
}

int wait_parts_add(struct wait_parts *parts, const struct chunk_wait_period *period,
		   const struct chunk_wait_sum *sum, struct hc_error *error)
{
	const struct wait_watch *watch = parts->watch;
	uint64_t count = MAX(sum->count, 1);
	struct blocked waits = {
		.thread = sum->thread,
		.stack = sum->stack,
		.waker = sum->waker,
		.flags = sum->flags,
		.since = MAX(period->since, watch->since),
		.until = MIN(period->until, watch->until),
		.ns = wait_watch_share(watch, period, sum->us * MICROSECOND),
		.count = count,
		.each_ns = (int64_t)((sum->us + sum->earlier_us) * MICROSECOND / count),
		.longest_start = period->until - (int64_t)(sum->longest_age_us * MICROSECOND),
		.longest_ns = (int64_t)(sum->longest_us * MICROSECOND),
		.longest_tid = sum->longest_tid,
	};
	int64_t earlier_ns = (int64_t)(sum->earlier_us * MICROSECOND / count);

	if (sum->flags & CHUNK_WAIT_UNFINISHED && parts->wants_wakers)
		return keep(parts, waits, period->until, error);
	if (waits.ns > 0) {
		/* Those that ended after the range were in it too; those before it were not. */
		waits.count = (uint64_t)wait_watch_share(
			&(struct wait_watch){ watch->since, .until = AFTER_ALL_TIME }, period,
			count);
		if (parts->visit(&waits, parts->context, error) < 0)
			return -1;
		waits.count = 0;
	}
	return wait_parts_end(parts, waits, time_before(watch, period->since, earlier_ns, count),
			      error);
}

void wait_parts_import(struct wait_parts *parts)
{
	array_for_each(unended, &parts->unended) {
		unended->waits.thread =
			copier_copy(parts->copier, TABLE_THREADS, unended->waits.thread);
		unended->waits.stack =
			copier_copy(parts->copier, TABLE_STACKS, unended->waits.stack);
		unended->waker = copier_copy(parts->copier, TABLE_THREADS, unended->waker);
	}
}

void wait_parts_free(struct wait_parts *parts)
{
	array_free(&parts->unended);
}
