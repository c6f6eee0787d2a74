#include "monitor/wait_ledger.h"

#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/worker.h"
#include "monitor/wait_account.h"

enum {
	DEPARTURE_LIMIT = 32768
};

struct survey {
	struct job job;
	struct wait_ledger *ledger;
	bool all;
	bool failed;
	struct buffer tasks;
};

struct wait_ledger {
	struct wait_books books;
	struct map accounts;
	ARRAY(uint64_t) stirring;            /* tasks to look at when the period ends */
	ARRAY(struct wait_entry) departures; /* the time of those that ended before their period */

	struct worker *worker;
	struct survey survey;
	bool surveying;
	bool wants_all;
	uint64_t strays;
	uint64_t overflows[OVERFLOW_COUNT]; /* that have been told of */
	uint64_t dropped;
};

static void stir(struct wait_ledger *ledger, struct wait_account *account)
{
	if (!account->stirring)
		account->stirring = array_append(&ledger->stirring, account->task);
}

static struct wait_account *account_for(struct wait_ledger *ledger, uint64_t task)
{
	struct wait_account *account = map_get(&ledger->accounts, task);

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

static void close_account(struct wait_ledger *ledger, struct wait_account *account)
{
	wait_account_end_span(&ledger->books, account, NULL,
			      ledger->books.closing ?: ledger->books.period);
	free(map_remove(&ledger->accounts, account->task));
}

static void read_report(const struct wait_report *report, void *context)
{
	struct wait_ledger *ledger = context;
	const struct wait_thread *thread = &report->thread;
	struct wait_account *account = account_for(ledger, report->task);

	if (!account)
		return;
	if (report->news == NEWS_ENDED) {
		if (ledger->departures.count == DEPARTURE_LIMIT ||
		    !array_append(&ledger->departures,
				  wait_entry_of_time(thread, thread->period, thread->since)))
			ledger->dropped++;
		close_account(ledger, account);
		return;
	}
	/* It has been switched since the period ended, and this is all that is left of that. */
	if (report->news == NEWS_TURNED && ledger->books.closing &&
	    report->period == ledger->books.period && account->settled != ledger->books.period)
		wait_account_settle(&ledger->books, account, thread);
	wait_account_end_span(&ledger->books, account, thread, report->period);
	stir(ledger, account);
}

/* Settling puts those that still stir back in the list, after its present end. */
static void settle_stirring(struct wait_ledger *ledger)
{
	size_t count = ledger->stirring.count;

	for (size_t index = 0; index < count; index++) {
		struct wait_account *account =
			map_get(&ledger->accounts, ledger->stirring.items[index]);
		struct wait_thread thread;

		if (!account)
			continue;
		account->stirring = false;
		if (account->settled == ledger->books.period ||
		    !wait_probes_read_thread(ledger->books.probes, account->task, &thread) ||
		    thread.period == ledger->books.period ||
		    wait_account_settle(&ledger->books, account, &thread))
			stir(ledger, account);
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
		struct wait_account *account = map_get(&ledger->accounts, *task);
		struct wait_thread thread;

		if (account && account->settled < ledger->books.closing &&
		    !wait_probes_read_thread(ledger->books.probes, *task, &thread))
			close_account(ledger, account);
	}
}

static void enter_departures(struct wait_ledger *ledger)
{
	size_t kept = 0;

	array_for_each(time, &ledger->departures) {
		if (time->since == ledger->books.period) {
			ledger->departures.items[kept++] = *time;
			continue;
		}
		time->since = ledger->books.closing;
		time->until = ledger->books.period;
		wait_books_enter(&ledger->books, time);
	}
	ledger->departures.count = kept;
}

static void enter_sum(const struct wait_sum_key *key, const struct wait_sum *sum, void *context)
{
	struct wait_ledger *ledger = context;
	struct wait_entry entry = { .kind = key->is_rival ? ENTRY_RIVAL : ENTRY_SUM,
				    .tid = key->tid,
				    .since = ledger->books.closing,
				    .until = ledger->books.period,
				    .seen = sum->longest_start,
				    .self = key->self,
				    .other = key->other,
				    .sum = *sum,
				    .stack = wait_stacks_get(&ledger->books.stacks, key->stack),
				    .flags = key->flags };

	wait_books_enter(&ledger->books, &entry);
	wait_stack_release(entry.stack);
}

static void lose(const struct wait_ledger *ledger, const char *kind, uint64_t count)
{
	ledger->books.listener.lose(kind, count, ledger->books.closing, ledger->books.period,
				    ledger->books.listener.context);
}

static void tell_losses(struct wait_ledger *ledger)
{
	static const char *const kinds[OVERFLOW_COUNT] = {
		[OVERFLOW_THREADS] = "unfollowed-switches",
		[OVERFLOW_SUMS] = "unexplained-waits",
		[OVERFLOW_REPORTS] = "lost-wait-records",
	};

	for (enum wait_overflow which = 0; which < OVERFLOW_COUNT; which++) {
		uint64_t count = wait_probes_overflows(ledger->books.probes, which) -
				 ledger->overflows[which];

		lose(ledger, kinds[which], count);
		ledger->overflows[which] += count;
		if (count && which == OVERFLOW_REPORTS)
			ledger->books.wants_survey = ledger->wants_all = true;
	}
	lose(ledger, kinds[OVERFLOW_REPORTS], ledger->dropped);
	lose(ledger, kinds[OVERFLOW_SUMS], ledger->books.stacks.missing);
	ledger->dropped = ledger->books.stacks.missing = 0;
}

static void run_survey(struct job *job)
{
	struct survey *survey = (struct survey *)job;

	survey->failed = wait_probes_survey(survey->ledger->books.probes, survey->all,
					    &survey->tasks, NULL) < 0;
}

static void finish_survey(struct job *job)
{
	struct survey *survey = (struct survey *)job;
	struct wait_ledger *ledger = survey->ledger;

	for (size_t at = 0; at + sizeof(uint64_t) <= survey->tasks.size; at += sizeof(uint64_t)) {
		uint64_t task;

		memcpy(&task, survey->tasks.data + at, sizeof(task));

		struct wait_account *account = account_for(ledger, task);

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
	uint64_t strays = wait_probes_strays(ledger->books.probes);

	if (ledger->surveying || (!ledger->books.wants_survey && strays == ledger->strays))
		return;
	ledger->survey = (struct survey){ { .run = run_survey, .finish = finish_survey },
					  .ledger = ledger,
					  .all = ledger->wants_all };
	ledger->surveying = worker_submit(ledger->worker, &ledger->survey.job);
	ledger->books.wants_survey = ledger->wants_all = false;
	ledger->strays = strays;
}

void wait_ledger_close(struct wait_ledger *ledger)
{
	worker_collect(ledger->worker);
	ledger->books.closing = ledger->books.period;
	ledger->books.period = wait_probes_turn(ledger->books.probes, clock_monotonic());
	wait_probes_drain(ledger->books.probes);
	tidy_stirring(ledger);
	settle_stirring(ledger);
	wait_probes_drain(ledger->books.probes);
	close_abandoned(ledger);
	enter_departures(ledger);
	wait_probes_take_sums(ledger->books.probes, ledger->books.closing, enter_sum, ledger);
	tell_losses(ledger);
	ledger->books.closing = 0;
	wait_stacks_collect(&ledger->books.stacks);
	survey_if_wanted(ledger);
}

void wait_ledger_read(struct wait_ledger *ledger)
{
	wait_probes_drain(ledger->books.probes);
}

int wait_ledger_descriptor(const struct wait_ledger *ledger)
{
	return wait_probes_descriptor(ledger->books.probes);
}

uint64_t wait_ledger_period(const struct wait_ledger *ledger)
{
	return ledger->books.period;
}

void wait_ledger_take_census(struct wait_ledger *ledger)
{
	map_for_each(entry, &ledger->accounts)
		wait_account_list_span(&ledger->books, entry->value);
}

void wait_ledger_set_anchor(struct wait_ledger *ledger, uint64_t anchor)
{
	wait_probes_set_anchor(ledger->books.probes, anchor);
	ledger->books.wants_survey = true;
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
	ledger->books.listener = *listener;
	ledger->books.threshold = options->threshold_ns;
	if (!(ledger->books.probes = wait_probes_start(options, read_report, ledger, error)) ||
	    !(ledger->worker = worker_new("hindcast-waits", 1, error))) {
		wait_ledger_free(ledger);
		return NULL;
	}
	ledger->books.stacks.probes = ledger->books.probes;
	ledger->books.period = wait_probes_period(ledger->books.probes);
	ledger->books.wants_survey = true;
	survey_if_wanted(ledger);
	return ledger;
}

void wait_ledger_free(struct wait_ledger *ledger)
{
	if (!ledger)
		return;
	worker_free(ledger->worker);
	wait_probes_free(ledger->books.probes);
	wait_stacks_free(&ledger->books.stacks);
	map_for_each(entry, &ledger->accounts)
		free(entry->value);
	map_free(&ledger->accounts);
	array_free(&ledger->stirring);
	array_free(&ledger->departures);
	free(ledger);
}
