#include "collect/waits/wait_entries.h"

enum {
	/* A service that is over its share of the recorder's CPU gets this part of a second's. */
	SHEDDING_PART = 2,
	/* No allowance holds this many, so they are folded as they come. */
	MOST_GATHERED = 2048,
};

static const struct {
	int64_t each_second;
	int64_t at_once;
} allowed_bytes[ALLOWANCE_COUNT] = {
	[FOR_SPANS] = { 700, 16000 },
	[FOR_SUMS] = { 1700, 12000 },
	[FOR_RIVALS] = { 400, 4000 },
};

struct wait_home wait_books_home_of(struct wait_books *books, const struct wait_party *party)
{
	if (!party->cgroup || party->cgroup != books->homed.cgroup ||
	    party->unified != books->homed.unified) {
		books->homed = *party;
		books->home = books->listener.home_of(party, books->listener.context);
	}
	return books->home;
}

struct wait_service *wait_books_service(struct wait_books *books, uint64_t id)
{
	struct wait_service *service = id ? map_get(&books->services, id) : &books->unknown;

	if (service)
		return service;
	if (books->services.count == SHARES_LIMIT || !(service = calloc(1, sizeof(*service))) ||
	    !map_put(&books->services, id, service)) {
		free(service);
		return &books->unknown;
	}
	service->id = id;
	return service;
}

int64_t wait_books_allowance(const struct wait_books *books, const struct wait_service *service,
			     enum wait_allowance which)
{
	int64_t left = allowed_bytes[which].at_once - service->spent[which];

	if (cpu_budget_allows(books->listener.budget, service->id))
		return left;
	return MIN(left, allowed_bytes[which].each_second / SHEDDING_PART);
}

void wait_books_add(struct wait_books *books, const struct wait_entry *entry)
{
	struct wait_home home = wait_books_home_of(books, &entry->self);

	if (!home.is_recorded)
		return;

	struct wait_service *service = wait_books_service(books, home.service);
	enum wait_allowance which = entry->kind == ENTRY_RIVAL ? FOR_RIVALS : FOR_SUMS;
	wait_entries *entries = &service->entries[which];
	const struct wait_tally *tally = &entry->tally;

	service->work++;
	if (entries->count % MOST_GATHERED == MOST_GATHERED - 1)
		wait_fold(entries, allowed_bytes[which].at_once, service->id, &books->stacks);
	if (!array_append(entries, *entry))
		books->dropped++;
	else if (entry->kind != ENTRY_TIME)
		wait_stack_hold(entry->stack);
	else if (wait_is_busy(tally->on_cpu, tally->cpu_wait, entry->until - entry->since) &&
		 entry->tid > 0)
		array_last(entries)->busy_cpu_wait = tally->cpu_wait;
}

void wait_books_enter(const struct wait_books *books, const struct wait_entry *entry)
{
	if (entry->kind != ENTRY_TIME && entry->stack)
		entry->stack->was_entered = true;
	books->listener.enter(entry, books->listener.context);
}

void wait_books_lose(const struct wait_books *books, uint64_t service, const char *kind,
		     uint64_t count)
{
	books->listener.lose(service, kind, count, books->closing, books->period,
			     books->listener.context);
}

/* If it is the waker or the holder that has lost its name, that one's service had too many. */
static void count_folding(struct wait_books *books, struct wait_service *service,
			  const struct wait_entry *entry)
{
	uint64_t count = entry->kind == ENTRY_SUM ? entry->sum.count : 1;

	if (entry->kind != ENTRY_RIVAL && (entry->tid < 0 || entry->self.nameless))
		service->folded_threads += count;
	if (entry->kind == ENTRY_TIME)
		return;
	if (entry->self.and_below || (entry->kind == ENTRY_RIVAL && !entry->other.cgroup) ||
	    (entry->stack ? entry->stack->flags & CHUNK_WAIT_SHORTENED
			  : entry->kind == ENTRY_SUM && entry->tid < 0)) {
		service->folded_waits += count;
	} else if (entry->other.nameless && entry->other.pid < 0) {
		struct wait_home home = wait_books_home_of(books, &entry->other);

		wait_books_lose(books, home.is_recorded ? home.service : service->id,
				"folded-waits", count);
	}
}

static void enter_service(struct wait_books *books, struct wait_service *service)
{
	for (enum wait_allowance which = FOR_SUMS; which < ALLOWANCE_COUNT; which++) {
		wait_entries *entries = &service->entries[which];

		service->spent[which] +=
			wait_fold(entries, wait_books_allowance(books, service, which), service->id,
				  &books->stacks);
		array_for_each(entry, entries) {
			count_folding(books, service, entry);
			wait_books_enter(books, entry);
			if (entry->kind != ENTRY_TIME)
				wait_stack_release(entry->stack);
		}
		array_free(entries);
	}
	wait_books_lose(books, service->id, "folded-threads", service->folded_threads);
	wait_books_lose(books, service->id, "folded-waits", service->folded_waits);
}

struct closing {
	struct wait_books *books;
	double ns_for_work;
};

/* Leaves only what it has spent. */
static void settle_service(const struct closing *closing, struct wait_service *service)
{
	const struct wait_books *books = closing->books;
	double seconds = (double)(books->period - books->closing) / SECOND;
	struct wait_service next = { .id = service->id };

	cpu_budget_charge(books->listener.budget, service->id,
			  service->cpu_ns +
				  (uint64_t)((double)service->work * closing->ns_for_work));
	for (enum wait_allowance which = 0; which < ALLOWANCE_COUNT; which++)
		next.spent[which] =
			MAX(MIN(service->spent[which], allowed_bytes[which].at_once) -
				    (int64_t)(seconds * (double)allowed_bytes[which].each_second),
			    0);
	*service = next;
}

static bool free_if_settled(void *value, void *context UNUSED)
{
	struct wait_service *service = value;

	for (enum wait_allowance which = 0; which < ALLOWANCE_COUNT; which++)
		if (service->spent[which])
			return false;
	free(service);
	return true;
}

void wait_books_close(struct wait_books *books, uint64_t began_ns)
{
	uint64_t work = books->unknown.work;

	enter_service(books, &books->unknown);
	map_for_each(entry, &books->services) {
		enter_service(books, entry->value);
		work += ((struct wait_service *)entry->value)->work;
	}
	wait_books_lose(books, 0, "lost-wait-records", books->dropped);
	books->dropped = 0;

	struct closing closing = { books,
				   (double)(thread_cpu_ns() - began_ns) / (double)MAX(work, 1) };

	settle_service(&closing, &books->unknown);
	map_for_each(entry, &books->services)
		settle_service(&closing, entry->value);
	map_remove_if(&books->services, free_if_settled, NULL);
}

void wait_books_free(struct wait_books *books)
{
	map_for_each(entry, &books->services)
		free(entry->value);
	map_free(&books->services);
	wait_stacks_free(&books->stacks);
}
