#include "monitor/wait_ledger.h"

#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/worker.h"

enum {
	DEPARTURE_LIMIT = 32768
};

/* A thread that the kernel follows. */
struct account {
	uint64_t task;
	uint64_t settled; /* the end of the last period that was entered for it */
	bool stirring;    /* so it is in the ledger's list */
	bool surveyed;    /* for the stack of its span */
	int32_t tid;
	/* Its span, if `start` is not 0. */
	uint64_t start;
	uint64_t last_start; /* of the last that ended, which the kernel may still show */
	struct wait_stack *stack;
	uint32_t flags;
	struct wait_party self;
};

struct survey {
	struct job job;
	struct wait_ledger *ledger;
	bool all;
	bool failed;
	struct buffer tasks;
};

struct wait_ledger {
	struct wait_listener listener;
	uint64_t threshold;
	struct wait_probes *probes;
	struct wait_stacks stacks;
	struct map accounts;
	ARRAY(uint64_t) stirring;            /* tasks to look at when the period ends */
	ARRAY(struct wait_entry) departures; /* the time of those that ended before their period */
	uint64_t period;
	uint64_t closing; /* the period that is being closed, or 0 */

	struct worker *worker;
	struct survey survey;
	bool surveying;
	bool wants_survey;
	bool wants_all;
	uint64_t strays;
	uint64_t overflows[OVERFLOW_COUNT]; /* that have been told of */
	uint64_t dropped;
};

static void enter(const struct wait_ledger *ledger, const struct wait_entry *entry)
{
	ledger->listener.enter(entry, ledger->listener.context);
}

static void stir(struct wait_ledger *ledger, struct account *account)
{
	if (!account->stirring)
		account->stirring = array_append(&ledger->stirring, account->task);
}

static struct account *account_for(struct wait_ledger *ledger, uint64_t task)
{
	struct account *account = map_get(&ledger->accounts, task);

	if (account)
		return account;
	account = calloc(1, sizeof(*account));
	if (!account || !map_put(&ledger->accounts, task, account)) {
		free(account);
		ledger->dropped++;
		return NULL;
	}
	account->task = task;
	return account;
}

static struct wait_entry span_of(const struct account *account, uint64_t seen)
{
	return (struct wait_entry){ .kind = ENTRY_SPAN,
				    .tid = account->tid,
				    .since = account->start,
				    .seen = seen,
				    .self = account->self,
				    .stack = account->stack,
				    .flags = account->flags };
}

static bool is_woken(const struct wait_thread *thread)
{
	return thread->state == THREAD_BLOCKED && thread->woken > thread->since;
}

static bool is_in_span(const struct account *account, const struct wait_thread *thread)
{
	return thread && thread->state == THREAD_BLOCKED && thread->since == account->start;
}

/* Returns whether the span has gained its stack. */
static bool take_stack(struct wait_ledger *ledger, struct account *account,
		       const struct wait_thread *thread, uint64_t now)
{
	if (account->stack || now < account->start + ledger->threshold)
		return false;
	account->stack = wait_stacks_get(&ledger->stacks, thread->stack);
	return account->stack;
}

/* If the wake-up was missed, the span ends at `otherwise`, and `thread` may be NULL. */
static void end_span(struct wait_ledger *ledger, struct account *account,
		     const struct wait_thread *thread, uint64_t otherwise)
{
	if (!account->start)
		return;

	bool known = is_in_span(account, thread) && is_woken(thread);
	uint64_t end = known ? thread->woken : MAX(otherwise, account->start);
	bool gained = known && take_stack(ledger, account, thread, end);
	struct wait_entry entry = span_of(account, end);

	entry.until = end;
	/* What was entered before is not said again, which spares naming the stack twice. */
	if (account->stack && !gained) {
		entry.stack = NULL;
		entry.flags = 0;
	}
	if (known && end - account->start >= ledger->threshold)
		entry.other = thread->waker;
	enter(ledger, &entry);
	wait_stack_release(TAKE(account->stack));
	account->last_start = account->start;
	account->start = 0;
}

static void end_span_if_over(struct wait_ledger *ledger, struct account *account,
			     const struct wait_thread *thread)
{
	if (!is_in_span(account, thread) || is_woken(thread))
		end_span(ledger, account, thread, ledger->closing);
}

/* Returns whether there is more to learn of the span, though the thread does not stir. */
static bool follow_span(struct wait_ledger *ledger, struct account *account,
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
		end_span(ledger, account, thread, ledger->closing);
		return false;
	}
	if (take_stack(ledger, account, thread, ledger->period) || is_new) {
		struct wait_entry entry = span_of(account, MAX(ledger->period, account->start));

		enter(ledger, &entry);
	}
	if (account->stack || account->surveyed)
		return false;
	if (!is_new && ledger->period >= account->start + ledger->threshold)
		account->surveyed = ledger->wants_survey = true;
	return true;
}

/* The kernel blames a wait when it ends, and then only for its part in the last period. */
static void blame(struct wait_ledger *ledger, const struct wait_entry *time, uint32_t cpu,
		  uint64_t since)
{
	struct wait_entry entry = *time;
	uint64_t until = ledger->period;
	uint64_t length = until - since;
	struct wait_log log;

	if (length < WAIT_BLAME_GRAIN_NS || !wait_probes_read_log(ledger->probes, cpu, &log))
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
		enter(ledger, &entry);
		until = start;
	}
}

static void add_cpu_wait(struct wait_ledger *ledger, struct wait_entry *time,
			 const struct wait_thread *thread, uint64_t ready)
{
	struct wait_tally *tally = &time->tally;
	uint64_t since = MAX(ready, ledger->closing);

	if (since >= ledger->period)
		return;
	*(thread->throttled ? &tally->throttled : &tally->cpu_wait) += ledger->period - since;
	if (!thread->throttled)
		blame(ledger, time, thread->cpu, since);
	if (ledger->period - ready >= MAX(tally->longest, ledger->threshold)) {
		tally->longest = ledger->period - ready;
		tally->longest_start = ready;
		tally->longest_flags =
			CHUNK_WAIT_UNFINISHED | (thread->throttled ? CHUNK_WAIT_THROTTLED : 0);
	}
}

static struct wait_entry time_of(const struct wait_thread *thread, uint64_t period, uint64_t seen)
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

/* Enters the closing period of a thread, which is as it was at that period's end. */
static void settle(struct wait_ledger *ledger, struct account *account,
		   const struct wait_thread *thread)
{
	struct wait_entry time =
		time_of(thread, ledger->closing, MAX(ledger->period, thread->since));
	struct wait_tally *tally = &time.tally;
	uint64_t since = MAX(thread->since, ledger->closing);
	bool stirs = true;

	time.until = account->settled = ledger->period;
	end_span_if_over(ledger, account, thread);
	if (thread->state == THREAD_RUNNING)
		tally->on_cpu += ledger->period - MIN(since, ledger->period);
	else if (thread->state == THREAD_RUNNABLE)
		add_cpu_wait(ledger, &time, thread, thread->since);
	else if (thread->since < ledger->period)
		stirs = follow_span(ledger, account, thread) || is_woken(thread);
	if (is_woken(thread))
		add_cpu_wait(ledger, &time, thread, thread->woken);
	if (tally->on_cpu || tally->cpu_wait || tally->throttled || tally->brief)
		enter(ledger, &time);
	if (stirs)
		stir(ledger, account);
}

static void close_account(struct wait_ledger *ledger, struct account *account)
{
	end_span(ledger, account, NULL, ledger->closing ?: ledger->period);
	free(map_remove(&ledger->accounts, account->task));
}

static void read_report(const struct wait_report *report, void *context)
{
	struct wait_ledger *ledger = context;
	const struct wait_thread *thread = &report->thread;
	struct account *account = account_for(ledger, report->task);

	if (!account)
		return;
	if (report->news == NEWS_ENDED) {
		if (ledger->departures.count == DEPARTURE_LIMIT ||
		    !array_append(&ledger->departures,
				  time_of(thread, thread->period, thread->since)))
			ledger->dropped++;
		close_account(ledger, account);
		return;
	}
	/* It has been switched since the period ended, and this is all that is left of that. */
	if (report->news == NEWS_TURNED && ledger->closing && report->period == ledger->period &&
	    account->settled != ledger->period)
		settle(ledger, account, thread);
	end_span(ledger, account, thread, report->period);
	stir(ledger, account);
}

/* Settling puts those that still stir back in the list, after its present end. */
static void settle_stirring(struct wait_ledger *ledger)
{
	size_t count = ledger->stirring.count;

	for (size_t index = 0; index < count; index++) {
		struct account *account = map_get(&ledger->accounts, ledger->stirring.items[index]);
		struct wait_thread thread;

		if (!account)
			continue;
		account->stirring = false;
		if (account->settled == ledger->period ||
		    !wait_probes_read_thread(ledger->probes, account->task, &thread) ||
		    thread.period == ledger->period)
			stir(ledger, account);
		else
			settle(ledger, account, &thread);
	}
	array_remove(&ledger->stirring, 0, count);
}

static int compare_tasks(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* A task's address is soon used again, so the list can have it twice; or have one that is gone. */
static void tidy_stirring(struct wait_ledger *ledger)
{
	size_t kept = 0;

	array_sort(&ledger->stirring, compare_tasks);
	array_for_each(task, &ledger->stirring)
		if ((!kept || ledger->stirring.items[kept - 1] != *task) &&
		    map_get(&ledger->accounts, *task))
			ledger->stirring.items[kept++] = *task;
	ledger->stirring.count = kept;
}

/* An account that two periods have left unsettled is of a thread whose last report was lost. */
static void close_abandoned(struct wait_ledger *ledger)
{
	array_for_each(task, &ledger->stirring) {
		struct account *account = map_get(&ledger->accounts, *task);
		struct wait_thread thread;

		if (account && account->settled < ledger->closing &&
		    !wait_probes_read_thread(ledger->probes, *task, &thread))
			close_account(ledger, account);
	}
}

static void enter_departures(struct wait_ledger *ledger)
{
	size_t kept = 0;

	array_for_each(time, &ledger->departures) {
		if (time->since == ledger->period) {
			ledger->departures.items[kept++] = *time;
			continue;
		}
		time->since = ledger->closing;
		time->until = ledger->period;
		enter(ledger, time);
	}
	ledger->departures.count = kept;
}

static void enter_sum(const struct wait_sum_key *key, const struct wait_sum *sum, void *context)
{
	struct wait_ledger *ledger = context;
	struct wait_entry entry = { .kind = key->is_rival ? ENTRY_RIVAL : ENTRY_SUM,
				    .tid = key->tid,
				    .since = ledger->closing,
				    .until = ledger->period,
				    .seen = sum->longest_start,
				    .self = key->self,
				    .other = key->other,
				    .sum = *sum,
				    .stack = wait_stacks_get(&ledger->stacks, key->stack),
				    .flags = key->flags };

	enter(ledger, &entry);
	wait_stack_release(entry.stack);
}

static void lose(const struct wait_ledger *ledger, const char *kind, uint64_t count)
{
	ledger->listener.lose(kind, count, ledger->closing, ledger->period,
			      ledger->listener.context);
}

static void tell_losses(struct wait_ledger *ledger)
{
	static const char *const kinds[OVERFLOW_COUNT] = {
		[OVERFLOW_THREADS] = "unfollowed-switches",
		[OVERFLOW_SUMS] = "unexplained-waits",
		[OVERFLOW_REPORTS] = "lost-wait-records",
	};

	for (enum wait_overflow which = 0; which < OVERFLOW_COUNT; which++) {
		uint64_t count =
			wait_probes_overflows(ledger->probes, which) - ledger->overflows[which];

		lose(ledger, kinds[which], count);
		ledger->overflows[which] += count;
		if (count && which == OVERFLOW_REPORTS)
			ledger->wants_survey = ledger->wants_all = true;
	}
	lose(ledger, kinds[OVERFLOW_REPORTS], ledger->dropped);
	lose(ledger, kinds[OVERFLOW_SUMS], ledger->stacks.missing);
	ledger->dropped = ledger->stacks.missing = 0;
}

static void run_survey(struct job *job)
{
	struct survey *survey = (struct survey *)job;

	survey->failed =
		wait_probes_survey(survey->ledger->probes, survey->all, &survey->tasks, NULL) < 0;
}

static void finish_survey(struct job *job)
{
	struct survey *survey = (struct survey *)job;
	struct wait_ledger *ledger = survey->ledger;

	for (size_t at = 0; at + sizeof(uint64_t) <= survey->tasks.size; at += sizeof(uint64_t)) {
		uint64_t task;

		memcpy(&task, survey->tasks.data + at, sizeof(task));

		struct account *account = account_for(ledger, task);

		if (account)
			stir(ledger, account);
	}
	if (survey->all)
		map_for_each(entry, &ledger->accounts)
			stir(ledger, entry->value);
	buffer_free(&survey->tasks);
	ledger->dropped += survey->failed;
	ledger->surveying = false;
}

static void survey_if_wanted(struct wait_ledger *ledger)
{
	uint64_t strays = wait_probes_strays(ledger->probes);

	if (ledger->surveying || (!ledger->wants_survey && strays == ledger->strays))
		return;
	ledger->survey = (struct survey){ { .run = run_survey, .finish = finish_survey },
					  .ledger = ledger,
					  .all = ledger->wants_all };
	ledger->surveying = worker_submit(ledger->worker, &ledger->survey.job);
	ledger->wants_survey = ledger->wants_all = false;
	ledger->strays = strays;
}

void wait_ledger_close(struct wait_ledger *ledger)
{
	worker_collect(ledger->worker);
	ledger->closing = ledger->period;
	ledger->period = wait_probes_turn(ledger->probes, clock_monotonic());
	wait_probes_drain(ledger->probes);
	tidy_stirring(ledger);
	settle_stirring(ledger);
	wait_probes_drain(ledger->probes);
	close_abandoned(ledger);
	enter_departures(ledger);
	wait_probes_take_sums(ledger->probes, ledger->closing, enter_sum, ledger);
	tell_losses(ledger);
	ledger->closing = 0;
	wait_stacks_collect(&ledger->stacks);
	survey_if_wanted(ledger);
}

void wait_ledger_read(struct wait_ledger *ledger)
{
	wait_probes_drain(ledger->probes);
}

uint64_t wait_ledger_period(const struct wait_ledger *ledger)
{
	return ledger->period;
}

void wait_ledger_take_census(struct wait_ledger *ledger)
{
	map_for_each(slot, &ledger->accounts) {
		struct wait_entry entry = span_of(slot->value, ledger->period);

		if (entry.since)
			enter(ledger, &entry);
	}
}

void wait_ledger_set_anchor(struct wait_ledger *ledger, uint64_t anchor)
{
	wait_probes_set_anchor(ledger->probes, anchor);
	ledger->wants_survey = true;
	survey_if_wanted(ledger);
}

struct wait_ledger *wait_ledger_start(const struct wait_options *options,
				      const struct wait_listener *listener, struct hc_error *error)
{
	struct wait_ledger *ledger = calloc(1, sizeof(*ledger));

	if (!ledger) {
		error_memory(error);
		return NULL;
	}
	ledger->listener = *listener;
	ledger->threshold = options->threshold_ns;
	if (!(ledger->probes = wait_probes_start(options, read_report, ledger, error)) ||
	    !(ledger->worker = worker_new("hindcast-waits", 1, error))) {
		wait_ledger_free(ledger);
		return NULL;
	}
	ledger->stacks.probes = ledger->probes;
	ledger->period = wait_probes_period(ledger->probes);
	ledger->wants_survey = true;
	survey_if_wanted(ledger);
	return ledger;
}

void wait_ledger_free(struct wait_ledger *ledger)
{
	if (!ledger)
		return;
	worker_free(ledger->worker);
	wait_probes_free(ledger->probes);
	wait_stacks_free(&ledger->stacks);
	map_for_each(entry, &ledger->accounts)
		free(entry->value);
	map_free(&ledger->accounts);
	array_free(&ledger->stirring);
	array_free(&ledger->departures);
	free(ledger);
}
