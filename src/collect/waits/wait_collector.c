#include "collect/waits/wait_collector.h"

#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/worker.h"
#include "collect/waits/wait_account.h"

enum {
	THREADS_BETWEEN_DRAINS = 64, /* since reports go on coming while many are settled */
	REPORT_COST_NS = 300,        /* too little to measure each time */
};

struct scan {
	struct job job;
	struct wait_collector *collector;
	bool all;
	bool failed;
	struct buffer tasks;
};

struct wait_collector {
	struct wait_entries gathered;
	struct map accounts;
	ARRAY(uint64_t) pending;              /* tasks to look at when the period ends */
	ARRAY(struct wait_entry) ended_times; /* of those that ended before their period did */

	struct worker *worker;
	struct scan scan;
	bool is_scanning;
	bool wants_all;
	uint64_t unseen_moves;
	bool lacks_reports;           /* of some service */
	struct wait_place registered; /* the last that the kernel was told of in this period */
};

static void mark_pending(struct wait_collector *collector, struct wait_account *account)
{
	if (!account->is_pending)
		account->is_pending = array_append(&collector->pending, account->task);
}

static struct wait_account *account_for(struct wait_collector *collector, uint64_t task)
{
	struct wait_account *account = map_get(&collector->accounts, task);

	if (account)
		return account;
	account = calloc(1, sizeof(*account));
	if (!account || !map_put(&collector->accounts, task, account)) {
		free(account);
		collector->gathered.dropped++;
		return NULL;
	}
	account->task = task;
	return account;
}

static void close_account(struct wait_collector *collector, struct wait_account *account)
{
	wait_account_end_span(&collector->gathered, account, NULL,
			      collector->gathered.closing ?: collector->gathered.period);
	free(map_remove(&collector->accounts, account->task));
}

/* Notes the work that a thread causes, and tells the kernel its service if that has it wrong. */
static struct wait_service *note_service(struct wait_collector *collector,
					 struct wait_account *account,
					 const struct wait_thread *thread)
{
	struct wait_place place = wait_entries_place_of(&collector->gathered, &thread->self);

	account->service = place.service;
	if (place.service && place.cgroup != collector->registered.cgroup &&
	    place.service != thread->service) {
		wait_probes_set_service(collector->gathered.probes, place.service, place.service);
		wait_probes_set_service(collector->gathered.probes, place.cgroup, place.service);
		collector->registered = place;
	}
	return wait_entries_service(&collector->gathered, place.service);
}

static void add_ended_time(struct wait_collector *collector, const struct wait_thread *thread)
{
	if (!array_append(&collector->ended_times,
			  wait_entry_of_time(thread, thread->period, thread->since)))
		collector->gathered.dropped++;
}

/* The kernel has cleared the tally of an earlier period, so only the report has it. */
static void take_last_period(struct wait_collector *collector, struct wait_account *account,
			     const struct wait_report *report)
{
	struct wait_entries *gathered = &collector->gathered;

	if (!gathered->closing && account->settled <= report->thread.period)
		add_ended_time(collector, &report->thread);
	else if (gathered->closing && report->period == gathered->period &&
		 account->settled != gathered->period)
		wait_account_settle(gathered, account, &report->thread);
}

static void read_report(const struct wait_report *report, void *context)
{
	struct wait_collector *collector = context;
	const struct wait_thread *thread = &report->thread;
	struct wait_account *account = account_for(collector, report->task);

	if (!account)
		return;
	account->is_missing = false;
	if (report->kind != REPORT_CHANGED && report->kind != REPORT_RESUMED)
		note_service(collector, account, thread)->cpu_ns += REPORT_COST_NS;
	if (report->kind == REPORT_ENDED) {
		add_ended_time(collector, thread);
		close_account(collector, account);
		return;
	}
	if (report->kind == REPORT_TURNED)
		take_last_period(collector, account, report);
	if (report->kind != REPORT_CHANGED)
		wait_account_end_span(&collector->gathered, account, thread, report->period);
	mark_pending(collector, account);
}

/* Settling puts those that are still pending back in the list, after its present end. */
static void settle_pending(struct wait_collector *collector)
{
	size_t count = collector->pending.count;

	for (size_t index = 0; index < count; index++) {
		if (index % THREADS_BETWEEN_DRAINS == THREADS_BETWEEN_DRAINS - 1)
			wait_probes_drain(collector->gathered.probes);

		struct wait_account *account =
			map_get(&collector->accounts, collector->pending.items[index]);
		struct wait_thread thread;

		if (!account)
			continue;
		account->is_pending = false;
		if (account->settled != collector->gathered.period) {
			account->is_missing = !wait_probes_read_thread(collector->gathered.probes,
								       account->task, &thread);
			if (!account->is_missing && thread.period != collector->gathered.period) {
				note_service(collector, account, &thread)->work++;
				if (!wait_account_settle(&collector->gathered, account, &thread))
					continue;
			}
		}
		mark_pending(collector, account);
	}
	array_remove(&collector->pending, 0, count);
}

static int compare_tasks(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* A task's address is soon used again, so the list can have it twice; or have one that is gone. */
static void tidy_pending(struct wait_collector *collector)
{
	size_t kept = 0;

	array_sort(&collector->pending, compare_tasks);
	array_for_each(task, &collector->pending)
		if ((!kept || collector->pending.items[kept - 1] != *task) &&
		    map_get(&collector->accounts, *task))
			collector->pending.items[kept++] = *task;
	collector->pending.count = kept;
}

/* A thread that had gone before the ring was last emptied has ended without a report. */
static void close_missing(struct wait_collector *collector)
{
	array_for_each(task, &collector->pending) {
		struct wait_account *account = map_get(&collector->accounts, *task);

		if (account && account->is_missing)
			close_account(collector, account);
	}
}

static void enter_ended_times(struct wait_collector *collector)
{
	size_t kept = 0;

	array_for_each(time, &collector->ended_times) {
		if (time->since == collector->gathered.period) {
			collector->ended_times.items[kept++] = *time;
			continue;
		}
		time->since = collector->gathered.closing;
		time->until = collector->gathered.period;
		wait_entries_add(&collector->gathered, time);
	}
	collector->ended_times.count = kept;
}

static void note_overflow(uint64_t id, enum wait_overflow which, uint64_t count, void *context)
{
	static const enum loss_kind kinds[OVERFLOW_COUNT] = {
		[OVERFLOW_THREADS] = LOSS_UNFOLLOWED_SWITCHES,
		[OVERFLOW_SUMS] = LOSS_UNEXPLAINED_WAITS,
		[OVERFLOW_REPORTS] = LOSS_LOST_WAIT_RECORDS,
	};
	struct wait_collector *collector = context;
	struct wait_entries *gathered = &collector->gathered;
	/* The kernel may have had only the cgroup to go by. */
	struct wait_service *service = wait_entries_service(
		gathered,
		wait_entries_place_of(gathered, &(struct wait_identity){ id, .unified = 1 })
			.service);

	if (which == OVERFLOW_RUNNING_NS)
		service->unfollowed_running_ns += count;
	else if (which == OVERFLOW_CPU_WAIT_NS)
		service->unfollowed_cpu_wait_ns += count;
	else
		wait_entries_lose(gathered, service->id, kinds[which], count);
	service->has_unfollowed |= which == OVERFLOW_THREADS;
	if (which == OVERFLOW_REPORTS)
		service->lacks_reports = collector->lacks_reports = gathered->wants_scan =
			collector->wants_all = true;
}

/* Any thread of a service that has lost reports may have changed. */
static void take_overflows(struct wait_collector *collector)
{
	wait_probes_take_overflows(collector->gathered.probes, note_overflow, collector);
	if (!collector->lacks_reports)
		return;
	collector->lacks_reports = false;
	map_for_each(entry, &collector->accounts) {
		struct wait_account *account = entry->value;
		const struct wait_service *service =
			map_get(&collector->gathered.services, account->service);

		if (!account->service || (service && service->lacks_reports))
			mark_pending(collector, account);
	}
}

/* Of threads that the kernel has no room for, the time that they were blocked is what is left. */
static void enter_unfollowed(struct wait_collector *collector, struct wait_service *service)
{
	struct wait_entries *gathered = &collector->gathered;
	uint64_t threads =
		gathered->listener.count_threads(service->id, gathered->listener.context);
	struct wait_entry time = { ENTRY_TIME,
				   -1,
				   .since = gathered->closing,
				   .until = gathered->period,
				   .seen = gathered->period,
				   .self = { service->id, 1, .pid = -1, .nameless = true,
					     .and_below = true },
				   .tally = { .on_cpu = service->unfollowed_running_ns,
					      .cpu_wait = service->unfollowed_cpu_wait_ns } };

	map_for_each(entry, &collector->accounts)
		if (threads && ((struct wait_account *)entry->value)->service == service->id)
			threads--;

	uint64_t whole_ns = threads * (time.until - time.since);

	time.tally.unexplained = whole_ns - MIN(time.tally.on_cpu + time.tally.cpu_wait, whole_ns);
	wait_entries_add(gathered, &time);
	if (!wait_probes_threads_are_scarce(gathered->probes)) {
		service->has_unfollowed = false;
		gathered->wants_scan = true;
	}
}

static void run_scan(struct job *job)
{
	struct scan *scan = (struct scan *)job;

	scan->failed = wait_probes_scan(scan->collector->gathered.probes, scan->all, &scan->tasks,
					NULL) < 0;
}

static void finish_scan(struct job *job)
{
	struct scan *scan = (struct scan *)job;
	struct wait_collector *collector = scan->collector;

	for (size_t at = 0; at + sizeof(uint64_t) <= scan->tasks.size; at += sizeof(uint64_t)) {
		uint64_t task;

		memcpy(&task, scan->tasks.data + at, sizeof(task));

		struct wait_account *account = account_for(collector, task);

		if (account && (!scan->all || !account->span || !account->span->stack))
			mark_pending(collector, account);
	}
	buffer_free(&scan->tasks);
	collector->gathered.dropped += scan->failed;
	collector->is_scanning = false;
}

static void scan_if_wanted(struct wait_collector *collector)
{
	uint64_t unseen_moves = wait_probes_unseen_moves(collector->gathered.probes);

	if (collector->is_scanning ||
	    (!collector->gathered.wants_scan && unseen_moves == collector->unseen_moves))
		return;
	collector->scan = (struct scan){ { .run = run_scan, .finish = finish_scan },
					 .collector = collector,
					 .all = collector->wants_all };
	collector->is_scanning = worker_submit(collector->worker, &collector->scan.job);
	collector->gathered.wants_scan = collector->wants_all = false;
	collector->unseen_moves = unseen_moves;
}

void wait_collector_close(struct wait_collector *collector)
{
	uint64_t began_ns = thread_cpu_ns();

	worker_collect(collector->worker);
	collector->registered.cgroup = collector->gathered.placed.cgroup = 0;
	collector->gathered.closing = collector->gathered.period;
	collector->gathered.period =
		wait_probes_turn(collector->gathered.probes, clock_monotonic());
	wait_probes_drain(collector->gathered.probes);
	take_overflows(collector);
	tidy_pending(collector);
	settle_pending(collector);
	wait_probes_drain(collector->gathered.probes);
	close_missing(collector);
	wait_probes_mark_settled(collector->gathered.probes);
	enter_ended_times(collector);
	map_for_each(entry, &collector->gathered.services)
		if (((struct wait_service *)entry->value)->has_unfollowed)
			enter_unfollowed(collector, entry->value);
	wait_probes_take_sums(collector->gathered.probes, collector->gathered.closing,
			      wait_entries_add_sum, &collector->gathered);
	wait_spans_close(&collector->gathered);
	wait_entries_close(&collector->gathered, began_ns);
	collector->gathered.closing = 0;
	wait_stacks_collect(&collector->gathered.stacks);
	scan_if_wanted(collector);
}

void wait_collector_read(struct wait_collector *collector)
{
	collector->gathered.placed.cgroup = 0;
	wait_probes_drain(collector->gathered.probes);
}

int wait_collector_descriptor(const struct wait_collector *collector)
{
	return wait_probes_descriptor(collector->gathered.probes);
}

uint64_t wait_collector_period(const struct wait_collector *collector)
{
	return collector->gathered.period;
}

void wait_collector_take_checkpoint(struct wait_collector *collector)
{
	map_for_each(entry, &collector->accounts) {
		const struct wait_account *account = entry->value;

		if (account->span)
			wait_span_list(&collector->gathered, account->span);
	}
}

void wait_collector_set_anchor(struct wait_collector *collector, uint64_t anchor)
{
	wait_probes_set_anchor(collector->gathered.probes, anchor);
	collector->gathered.wants_scan = true;
	scan_if_wanted(collector);
}

struct wait_collector *wait_collector_start(const struct wait_options *options,
					    const struct wait_listener *listener,
					    struct hc_error *error)
{
	struct wait_collector *collector = allocate(sizeof(*collector), error);

	if (!collector)
		return NULL;
	collector->gathered.listener = *listener;
	collector->gathered.threshold = options->threshold_ns;
	if (!(collector->gathered.probes =
		      wait_probes_start(options, read_report, collector, error)) ||
	    !(collector->worker = worker_new("hindcast-waits", 1, error))) {
		wait_collector_free(collector);
		return NULL;
	}
	collector->gathered.stacks.probes = collector->gathered.probes;
	collector->gathered.period = wait_probes_period(collector->gathered.probes);
	collector->gathered.wants_scan = true;
	scan_if_wanted(collector);
	return collector;
}

void wait_collector_free(struct wait_collector *collector)
{
	if (!collector)
		return;
	worker_free(collector->worker);
	wait_probes_free(collector->gathered.probes);
	map_for_each(entry, &collector->accounts) {
		struct wait_account *account = entry->value;

		if (account->span && account->span->state == SPAN_LISTED)
			free(account->span);
		free(account);
	}
	wait_spans_free(&collector->gathered);
	wait_entries_free(&collector->gathered);
	map_free(&collector->accounts);
	array_free(&collector->pending);
	array_free(&collector->ended_times);
	free(collector);
}
