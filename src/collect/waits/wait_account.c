#include "collect/waits/wait_account.h"

#include "base/clock.h"

/* A longer run or wait for a CPU is not believed until the scheduler has been asked. */
#define DOUBTFUL_NS (10 * MILLISECOND)

static bool is_in_span(const struct wait_account *account, const struct wait_thread *thread)
{
	return thread && account->span && thread->state == THREAD_BLOCKED &&
	       thread->since == account->span->start;
}

/* Returns whether the span has gained its stack. */
static bool take_stack(struct wait_entries *gathered, struct wait_span *span,
		       const struct wait_thread *thread, uint64_t now)
{
	if (span->stack || now < span->start + gathered->threshold)
		return false;
	span->stack = wait_stacks_get(&gathered->stacks, thread->stack);
	return span->stack;
}

void wait_account_end_span(struct wait_entries *gathered, struct wait_account *account,
			   const struct wait_thread *thread, uint64_t otherwise)
{
	struct wait_span *span = account->span;

	if (!span)
		return;

	bool known = is_in_span(account, thread) && is_woken(thread);

	span->end = known ? thread->woken : MAX(otherwise, span->start);
	if (known && span->end - span->start >= gathered->threshold)
		span->waker = thread->waker;
	account->last_start = span->start;
	account->span = NULL;
	wait_span_end(gathered, span, known && take_stack(gathered, span, thread, span->end));
}

static void end_span_if_over(struct wait_entries *gathered, struct wait_account *account,
			     const struct wait_thread *thread)
{
	if (!is_in_span(account, thread) || is_woken(thread))
		wait_account_end_span(gathered, account, thread, gathered->closing);
}

/* Returns whether there is more to learn of the span, though the thread does not change. */
static bool follow_span(struct wait_entries *gathered, struct wait_account *account,
			const struct wait_thread *thread)
{
	bool is_new = !account->span;

	if (thread->since == account->last_start)
		return false;
	if (is_new) {
		account->was_scanned = false;
		if (!(account->span = wait_span_begin(gathered, thread)))
			return true;
	}

	struct wait_span *span = account->span;

	if (is_woken(thread)) {
		wait_account_end_span(gathered, account, thread, gathered->closing);
		return false;
	}
	if (take_stack(gathered, span, thread, gathered->period))
		wait_span_list(gathered, span);
	if (span->stack || account->was_scanned)
		return false;
	if (!is_new && gathered->period >= span->start + gathered->threshold)
		account->was_scanned = gathered->wants_scan = true;
	return true;
}

/* The kernel blames a wait when it ends, and then only for its part in the last period. */
static void blame(struct wait_entries *gathered, const struct wait_entry *time, uint32_t cpu,
		  uint64_t since)
{
	struct wait_entry entry = { ENTRY_CONTENDER,      time->tid,          .since = time->since,
				    .until = time->until, .seen = time->seen, .self = time->self };
	uint64_t until = gathered->period;
	uint64_t length = until - since;
	struct wait_log log;

	if (length < WAIT_BLAME_GRAIN_NS || !wait_probes_read_log(gathered->probes, cpu, &log))
		return;
	since = MAX(since, log.turns[log.count % WAIT_LOG_LENGTH].start);

	double scale = (double)length / (double)(until - since);

	for (uint64_t back = 1; back <= MIN(log.count, WAIT_LOG_LENGTH); back++) {
		const struct wait_turn *turn = &log.turns[(log.count - back) % WAIT_LOG_LENGTH];
		uint64_t start = MAX(turn->start, since);

		if (start >= until)
			continue;
		entry.other = turn->holder;
		entry.sum.total = (uint64_t)((double)(until - start) * scale);
		wait_entries_add(gathered, &entry);
		until = start;
	}
}

static void add_cpu_wait(struct wait_entries *gathered, struct wait_entry *time,
			 const struct wait_thread *thread, uint64_t ready)
{
	struct wait_tally *tally = &time->tally;
	uint64_t since = MAX(ready, gathered->closing);

	*(thread->throttled ? &tally->throttled : &tally->cpu_wait) += gathered->period - since;
	if (!thread->throttled)
		blame(gathered, time, thread->cpu, since);
	if (gathered->period - ready >= MAX(tally->longest, gathered->threshold)) {
		tally->longest = gathered->period - ready;
		tally->longest_start = ready;
		tally->longest_flags =
			CHUNK_WAIT_UNFINISHED | (thread->throttled ? CHUNK_WAIT_THROTTLED : 0);
	}
}

/* For a thread that has had or wanted a CPU from `start` until the end of the period. */
static void add_runnable(struct wait_entries *gathered, struct wait_entry *time, uint64_t task,
			 const struct wait_thread *thread, uint64_t start)
{
	if (start >= gathered->period)
		return;

	uint64_t length = gathered->period - MAX(start, gathered->closing);
	enum missed_switch missed = gathered->period - start < DOUBTFUL_NS
					    ? MISSED_NOTHING
					    : wait_probes_check(gathered->probes, task, thread);

	if (missed == MISSED_SWITCH_OUT)
		time->tally.unexplained += length;
	else if (missed == MISSED_SWITCH_IN || thread->state == THREAD_RUNNING)
		time->tally.on_cpu += length;
	else
		add_cpu_wait(gathered, time, thread, start);
}

struct wait_entry wait_entry_of_time(const struct wait_thread *thread, uint64_t period,
				     uint64_t seen)
{
	return (struct wait_entry){
		.kind = ENTRY_TIME,
		.tid = thread->tid,
		.member_pid = thread->self.pid,
		.member_tid = thread->tid,
		.since = period,
		.seen = seen,
		.self = thread->self,
		.tally = thread->period == period ? thread->tally : (struct wait_tally){ 0 },
	};
}

bool wait_account_settle(struct wait_entries *gathered, struct wait_account *account,
			 const struct wait_thread *thread)
{
	struct wait_entry time =
		wait_entry_of_time(thread, gathered->closing, MAX(gathered->period, thread->since));
	struct wait_tally *tally = &time.tally;
	bool is_pending = true;

	time.until = account->settled = gathered->period;
	end_span_if_over(gathered, account, thread);
	if (thread->state != THREAD_BLOCKED)
		add_runnable(gathered, &time, account->task, thread, thread->since);
	else if (thread->since < gathered->period)
		is_pending = follow_span(gathered, account, thread) || is_woken(thread);
	if (is_woken(thread))
		add_runnable(gathered, &time, account->task, thread, thread->woken);
	if (tally->on_cpu || tally->cpu_wait || tally->throttled || tally->brief ||
	    tally->unexplained)
		wait_entries_add(gathered, &time);
	return is_pending;
}
