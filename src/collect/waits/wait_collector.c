#include "collect/waits/wait_collector.h"

#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/worker.h"
#include "collect/waits/wait_account.h"

enum {
	DEPARTURE_LIMIT = 32768,
	THREADS_BETWEEN_DRAINS = 64, /* since reports go on coming while a crowd is settled */
	REPORT_COST_NS = 300,        /* too little to measure each time */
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
	bool lacks_reports;      /* of some service */
	struct wait_home taught; /* the last that the kernel was told of in this period */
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
		ledger->books.dropped++;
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

/* Notes the work that a thread causes, and tells the kernel its service if that has it wrong. */
static struct wait_service *meet(struct wait_ledger *ledger, struct wait_account *account,
				 const struct wait_thread *thread)
{
	struct wait_home home = wait_books_home_of(&ledger->books, &thread->self);

	account->service = thread->service;
	if (home.service && home.cgroup != ledger->taught.cgroup &&
	    home.service != thread->service) {
		wait_probes_set_service(ledger->books.probes, home.service, home.service);
		wait_probes_set_service(ledger->books.probes, home.cgroup, home.service);
		ledger->taught = home;
	}
	return wait_books_service(&ledger->books, home.service);
}

/* A service that has as many as there is room left for adds the rest to its last. */
static void add_departure(struct wait_ledger *ledger, struct wait_service *service,
			  const struct wait_thread *thread)
{
	struct wait_entry time = wait_entry_of_time(thread, thread->period, thread->since);
	size_t room = DEPARTURE_LIMIT - MIN(ledger->departures.count, DEPARTURE_LIMIT);

	if (service->departures > room / 4) {
		struct wait_entry *last = &ledger->departures.items[service->last_departure];

		wait_entry_merge(last, &time, service->id, &ledger->books.stacks);
	} else if (array_append(&ledger->departures, time)) {
		service->departures++;
		service->last_departure = ledger->departures.count - 1;
	} else {
		ledger->books.dropped++;
	}
}

static void read_report(const struct wait_report *report, void *context)
{
	struct wait_ledger *ledger = context;
	const struct wait_thread *thread = &report->thread;
	struct wait_account *account = account_for(ledger, report->task);

	if (!account)
		return;
	if (report->news == NEWS_WOKEN) {
		stir(ledger, account);
		return;
	}

	bool is_new = !account->service;
	struct wait_service *service = meet(ledger, account, thread);

	service->cpu_ns += REPORT_COST_NS;
	account->is_missing = false;
	if (report->news == NEWS_ENDED) {
		add_departure(ledger, service, thread);
		close_account(ledger, account);
		return;
	}
	/* Its first report was lost, so nothing has been entered of its last period. */
	if (is_new && report->news == NEWS_TURNED && !ledger->books.closing)
		add_departure(ledger, service, thread);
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
		if (index % THREADS_BETWEEN_DRAINS == THREADS_BETWEEN_DRAINS - 1)
			wait_probes_drain(ledger->books.probes);

		struct wait_account *account =
			map_get(&ledger->accounts, ledger->stirring.items[index]);
		struct wait_thread thread;

		if (!account)
			continue;
		account->stirring = false;
		if (account->settled != ledger->books.period) {
			account->is_missing = !wait_probes_read_thread(ledger->books.probes,
								       account->task, &thread);
			if (!account->is_missing && thread.period != ledger->books.period) {
				meet(ledger, account, &thread)->work++;
				if (!wait_account_settle(&ledger->books, account, &thread))
					continue;
			}
		}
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

/* A thread that had gone before the ring was last emptied has lost its last report. */
static void close_abandoned(struct wait_ledger *ledger)
{
	array_for_each(task, &ledger->stirring) {
		struct wait_account *account = map_get(&ledger->accounts, *task);

		if (account && account->is_missing)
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
		wait_books_add(&ledger->books, time);
	}
	ledger->departures.count = kept;
}

static void enter_sum(const struct wait_sum_key *key, const struct wait_sum *sum, void *context)
{
	struct wait_books *books = context;
	struct wait_entry entry = { .tid = key->tid,
				    .member_pid = sum->pid,
				    .member_tid = sum->tid,
				    .since = books->closing,
				    .until = books->period,
				    .seen = sum->longest_start,
				    .self = key->self };
	__u64 *const times[] = {
		[SUM_OF_RUNNING] = &entry.tally.on_cpu,
		[SUM_OF_CPU_WAIT] = &entry.tally.cpu_wait,
		[SUM_OF_THROTTLED] = &entry.tally.throttled,
		[SUM_OF_BRIEF] = &entry.tally.brief,
		[SUM_OF_UNEXPLAINED] = &entry.tally.unexplained,
	};

	if (!sum->count)
		return;
	if (times[key->kind]) {
		entry.kind = ENTRY_TIME;
		*times[key->kind] = sum->total;
		wait_books_add(books, &entry);
		return;
	}
	entry.kind = key->kind == SUM_OF_RIVAL ? ENTRY_RIVAL : ENTRY_SUM;
	entry.other = key->other;
	entry.sum = *sum;
	entry.stack = wait_stacks_get(&books->stacks, key->stack);
	entry.flags = key->flags;
	if (key->stack && !entry.stack)
		wait_books_lose(books, wait_books_home_of(books, &key->self).service,
				"unexplained-waits", sum->count);
	wait_books_add(books, &entry);
	wait_stack_release(entry.stack);
}

static void note_overflow(uint64_t service, enum wait_overflow which, uint64_t count, void *context)
{
	static const char *const kinds[OVERFLOW_COUNT] = {
		[OVERFLOW_THREADS] = "unfollowed-switches",
		[OVERFLOW_SUMS] = "unexplained-waits",
		[OVERFLOW_REPORTS] = "lost-wait-records",
	};
	struct wait_ledger *ledger = context;
	struct wait_books *books = &ledger->books;

	/* The kernel may have had only the cgroup to go by. */
	wait_books_lose(
		books,
		wait_books_home_of(books, &(struct wait_party){ service, .unified = 1 }).service,
		kinds[which], count);
	if (which == OVERFLOW_REPORTS) {
		wait_books_service(books, service)->lacks_reports = true;
		ledger->lacks_reports = books->wants_survey = ledger->wants_all = true;
	}
}

/* Any thread of a service that has lost reports may have stirred. */
static void take_overflows(struct wait_ledger *ledger)
{
	wait_probes_take_overflows(ledger->books.probes, note_overflow, ledger);
	if (!ledger->lacks_reports)
		return;
	ledger->lacks_reports = false;
	map_for_each(entry, &ledger->accounts) {
		struct wait_account *account = entry->value;
		const struct wait_service *service =
			map_get(&ledger->books.services, account->service);

		if (!account->service || (service && service->lacks_reports))
			stir(ledger, account);
	}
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

		if (account && (!survey->all || !account->span || !account->span->stack))
			stir(ledger, account);
	}
	buffer_free(&survey->tasks);
	ledger->books.dropped += survey->failed;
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
	uint64_t began_ns = thread_cpu_ns();

	worker_collect(ledger->worker);
	ledger->taught.cgroup = ledger->books.homed.cgroup = 0;
	ledger->books.closing = ledger->books.period;
	ledger->books.period = wait_probes_turn(ledger->books.probes, clock_monotonic());
	wait_probes_drain(ledger->books.probes);
	take_overflows(ledger);
	tidy_stirring(ledger);
	settle_stirring(ledger);
	wait_probes_drain(ledger->books.probes);
	close_abandoned(ledger);
	enter_departures(ledger);
	wait_probes_take_sums(ledger->books.probes, ledger->books.closing, enter_sum,
			      &ledger->books);
	wait_spans_close(&ledger->books);
	wait_books_close(&ledger->books, began_ns);
	ledger->books.closing = 0;
	wait_stacks_collect(&ledger->books.stacks);
	survey_if_wanted(ledger);
}

void wait_ledger_read(struct wait_ledger *ledger)
{
	ledger->books.homed.cgroup = 0;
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
	map_for_each(entry, &ledger->accounts) {
		const struct wait_account *account = entry->value;

		if (account->span)
			wait_span_list(&ledger->books, account->span);
	}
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
	map_for_each(entry, &ledger->accounts) {
		struct wait_account *account = entry->value;

		if (account->span && account->span->state == SPAN_LISTED)
			free(account->span);
		free(account);
	}
	wait_spans_free(&ledger->books);
	wait_books_free(&ledger->books);
	map_free(&ledger->accounts);
	array_free(&ledger->stirring);
	array_free(&ledger->departures);
	free(ledger);
}
