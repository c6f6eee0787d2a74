#include "monitor/wait_account.h"

#include "base/clock.h"

/* A longer run or wait for a CPU is not believed until the scheduler has been asked. */
#define DOUBTFUL_NS (10 * MILLISECOND)

void wait_books_enter(const struct wait_books *books, const struct wait_entry *entry)
{
	books->listener.enter(entry, books->listener.context);
}

static struct wait_entry span_of(const struct wait_account *account, uint64_t seen)
{
	return (struct wait_entry){ .kind = ENTRY_SPAN,
				    .tid = account->tid,
				    .since = account->start,
				    .seen = seen,
				    .self = account->self,
				    .stack = account->stack,
				    .flags = account->flags };
}

static bool is_in_span(const struct wait_account *account, const struct wait_thread *thread)
{
	return thread && thread->state == THREAD_BLOCKED && thread->since == account->start;
}

/* Returns whether the span has gained its stack. */
static bool take_stack(struct wait_books *books, struct wait_account *account,
		       const struct wait_thread *thread, uint64_t now)
{
	if (account->stack || now < account->start + books->threshold)
		return false;
	account->stack = wait_stacks_get(&books->stacks, thread->stack);
	return account->stack;
}

void wait_account_end_span(struct wait_books *books, struct wait_account *account,
			   const struct wait_thread *thread, uint64_t otherwise)
{
	if (!account->start)
		return;

	bool known = is_in_span(account, thread) && is_woken(thread);
	uint64_t end = known ? thread->woken : MAX(otherwise, account->start);
	bool gained = known && take_stack(books, account, thread, end);
	struct wait_entry entry = span_of(account, end);

	entry.until = end;
	/* What was entered before is not said again, which spares naming the stack twice. */
	if (account->stack && !gained) {
		entry.stack = NULL;
		entry.flags = 0;
	}
	if (known && end - account->start >= books->threshold)
		entry.other = thread->waker;
	wait_books_enter(books, &entry);
	wait_stack_release(TAKE(account->stack));
	account->last_start = account->start;
	account->start = 0;
}

static void end_span_if_over(struct wait_books *books, struct wait_account *account,
			     const struct wait_thread *thread)
{
	if (!is_in_span(account, thread) || is_woken(thread))
		wait_account_end_span(books, account, thread, books->closing);
}

/* Returns whether there is more to learn of the span, though the thread does not stir. */
static bool follow_span(struct wait_books *books, struct wait_account *account,
			const struct wait_thread *thread)
{
	bool is_new = !account->start;

	if (thread->since == account->last_start)
		return false;
	if (is_new) {
		account->start = thread->since;
		account->tid = thread->tid;
		account->self = thread->self;
		account->flags = thread->flags;
		account->surveyed = false;
	}
	if (is_woken(thread)) {
		wait_account_end_span(books, account, thread, books->closing);
		return false;
	}
	if (take_stack(books, account, thread, books->period) || is_new) {
		struct wait_entry entry = span_of(account, MAX(books->period, account->start));

		wait_books_enter(books, &entry);
	}
	if (account->stack || account->surveyed)
		return false;
	if (!is_new && books->period >= account->start + books->threshold)
		account->surveyed = books->wants_survey = true;
	return true;
}

/* The kernel blames a wait when it ends, and then only for its part in the last period. */
static void blame(struct wait_books *books, const struct wait_entry *time, uint32_t cpu,
		  uint64_t since)
{
	struct wait_entry entry = *time;
	uint64_t until = books->period;
	uint64_t length = until - since;
	struct wait_log log;

	if (length < WAIT_BLAME_GRAIN_NS || !wait_probes_read_log(books->probes, cpu, &log))
		return;
	since = MAX(since, log.turns[log.count % WAIT_LOG_LENGTH].start);

	double scale = (double)length / (double)(until - since);

	entry.kind = ENTRY_RIVAL;
	entry.stack = NULL;
	for (uint64_t back = 1; back <= MIN(log.count, WAIT_LOG_LENGTH); back++) {
		const struct wait_turn *turn = &log.turns[(log.count - back) % WAIT_LOG_LENGTH];
		uint64_t start = MAX(turn->start, since);

		if (start >= until)
			continue;
		entry.other = turn->holder;
		entry.sum.total = (uint64_t)((double)(until - start) * scale);
		wait_books_enter(books, &entry);
		until = start;
	}
}

static void add_cpu_wait(struct wait_books *books, struct wait_entry *time,
			 const struct wait_thread *thread, uint64_t ready)
{
	struct wait_tally *tally = &time->tally;
	uint64_t since = MAX(ready, books->closing);

	*(thread->throttled ? &tally->throttled : &tally->cpu_wait) += books->period - since;
	if (!thread->throttled)
		blame(books, time, thread->cpu, since);
	if (books->period - ready >= MAX(tally->longest, books->threshold)) {
		tally->longest = books->period - ready;
		tally->longest_start = ready;
		tally->longest_flags =
			CHUNK_WAIT_UNFINISHED | (thread->throttled ? CHUNK_WAIT_THROTTLED : 0);
	}
}

/* For a thread that has had or wanted a CPU from `start` until the end of the period. */
static void add_runnable(struct wait_books *books, struct wait_entry *time, uint64_t task,
			 const struct wait_thread *thread, uint64_t start)
{
	if (start >= books->period)
		return;

	uint64_t length = books->period - MAX(start, books->closing);
	enum missed_switch missed = books->period - start < DOUBTFUL_NS
					    ? MISSED_NOTHING
					    : wait_probes_check(books->probes, task, thread);

	if (missed == MISSED_DEPARTURE)
		time->tally.unexplained += length;
	else if (missed == MISSED_ARRIVAL || thread->state == THREAD_RUNNING)
		time->tally.on_cpu += length;
	else
		add_cpu_wait(books, time, thread, start);
}

struct wait_entry wait_entry_of_time(const struct wait_thread *thread, uint64_t period,
				     uint64_t seen)
{
	return (struct wait_entry){
		.kind = ENTRY_TIME,
		.tid = thread->tid,
		.since = period,
		.seen = seen,
		.self = thread->self,
		.tally = thread->period == period ? thread->tally : (struct wait_tally){ 0 },
	};
}

bool wait_account_settle(struct wait_books *books, struct wait_account *account,
			 const struct wait_thread *thread)
{
	struct wait_entry time =
		wait_entry_of_time(thread, books->closing, MAX(books->period, thread->since));
	struct wait_tally *tally = &time.tally;
	bool stirs = true;

	time.until = account->settled = books->period;
	end_span_if_over(books, account, thread);
	if (thread->state != THREAD_BLOCKED)
		add_runnable(books, &time, account->task, thread, thread->since);
	else if (thread->since < books->period)
		stirs = follow_span(books, account, thread) || is_woken(thread);
	if (is_woken(thread))
		add_runnable(books, &time, account->task, thread, thread->woken);
	if (tally->on_cpu || tally->cpu_wait || tally->throttled || tally->brief ||
	    tally->unexplained)
		wait_books_enter(books, &time);
	return stirs;
}

void wait_account_list_span(struct wait_books *books, const struct wait_account *account)
{
	struct wait_entry entry = span_of(account, books->period);

	if (account->start)
		wait_books_enter(books, &entry);
}
