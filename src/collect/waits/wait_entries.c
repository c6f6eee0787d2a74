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
	[FOR_CONTENDERS] = { 400, 4000 },
};

struct wait_place wait_entries_place_of(struct wait_entries *gathered,
					const struct wait_identity *identity)
{
	if (!identity->cgroup || identity->cgroup != gathered->placed.cgroup ||
	    identity->unified != gathered->placed.unified) {
		gathered->placed = *identity;
		gathered->place = gathered->listener.place_of(identity, gathered->listener.context);
	}
	return gathered->place;
}

struct wait_service *wait_entries_service(struct wait_entries *gathered, uint64_t id)
{
	struct wait_service *service = id ? map_get(&gathered->services, id) : &gathered->unknown;

	if (service)
		return service;
	if (gathered->services.count == SHARES_LIMIT || !(service = calloc(1, sizeof(*service))) ||
	    !map_put(&gathered->services, id, service)) {
		free(service);
		return &gathered->unknown;
	}
	service->id = id;
	return service;
}

int64_t wait_entries_allowance(const struct wait_entries *gathered,
			       const struct wait_service *service, enum wait_allowance which)
{
	int64_t left = allowed_bytes[which].at_once - service->spent[which];

	if (cpu_budget_allows(gathered->listener.budget, service->id))
		return left;
	return MIN(left, allowed_bytes[which].each_second / SHEDDING_PART);
}

void wait_entries_add(struct wait_entries *gathered, const struct wait_entry *entry)
{
	struct wait_place place = wait_entries_place_of(gathered, &entry->self);

	if (!place.is_recorded)
		return;

	struct wait_service *service = wait_entries_service(gathered, place.service);
	enum wait_allowance which = entry->kind == ENTRY_CONTENDER ? FOR_CONTENDERS : FOR_SUMS;
	wait_entry_list *entries = &service->entries[which];
	const struct wait_tally *tally = &entry->tally;

	service->work++;
	if (entries->count % MOST_GATHERED == MOST_GATHERED - 1)
		wait_fold(entries, allowed_bytes[which].at_once, service->id, &gathered->stacks);
	if (!array_append(entries, *entry)) {
		gathered->dropped++;
	} else if (entry->kind == ENTRY_CONTENDER) {
		array_last(entries)->holder_service =
			entry->other.pid ? wait_entries_place_of(gathered, &entry->other).service
					 : 0;
	} else if (entry->kind == ENTRY_SUM) {
		wait_stack_hold(entry->stack);
	} else if (entry->tid > 0 &&
		   wait_is_busy(tally->on_cpu, tally->cpu_wait, entry->until - entry->since)) {
		array_last(entries)->busy_cpu_wait = tally->cpu_wait;
	}
}

static struct wait_tally tally_of(const struct wait_sum_key *key, const struct wait_sum *sum)
{
	struct wait_tally tally = { 0 };
	__u64 *const times[] = {
		[SUM_OF_RUNNING] = &tally.on_cpu,          [SUM_OF_CPU_WAIT] = &tally.cpu_wait,
		[SUM_OF_THROTTLED] = &tally.throttled,     [SUM_OF_BRIEF] = &tally.brief,
		[SUM_OF_UNEXPLAINED] = &tally.unexplained,
	};

	if (key->kind == SUM_OF_LONGEST)
		return (struct wait_tally){ .longest = sum->longest,
					    .longest_start = sum->longest_start,
					    .longest_flags = key->flags };
	if (key->kind >= SUM_OF_CLASS)
		tally.cpu_waits[key->kind - SUM_OF_CLASS] = (uint32_t)sum->total;
	else
		*times[key->kind] = sum->total;
	return tally;
}

void wait_entries_add_sum(const struct wait_sum_key *key, const struct wait_sum *sum, void *context)
{
	struct wait_entries *gathered = context;
	struct wait_entry entry = { .tid = key->tid,
				    .member_pid = sum->pid,
				    .member_tid = sum->tid,
				    .since = gathered->closing,
				    .until = gathered->period,
				    .seen = sum->longest_start,
				    .self = key->self };

	if (!sum->count)
		return;
	if (key->kind != SUM_OF_WAITS && key->kind != SUM_OF_CONTENDER) {
		entry.kind = ENTRY_TIME;
		entry.tally = tally_of(key, sum);
		wait_entries_add(gathered, &entry);
		return;
	}
	entry.kind = key->kind == SUM_OF_CONTENDER ? ENTRY_CONTENDER : ENTRY_SUM;
	entry.other = key->other;
	entry.sum = *sum;
	entry.stack = wait_stacks_get(&gathered->stacks, key->stack);
	entry.flags = key->flags;
	if (key->stack && !entry.stack)
		wait_entries_lose(gathered, wait_entries_place_of(gathered, &key->self).service,
				  LOSS_UNEXPLAINED_WAITS, sum->count);
	wait_entries_add(gathered, &entry);
	wait_stack_release(entry.stack);
}

void wait_entries_enter(const struct wait_entries *gathered, const struct wait_entry *entry)
{
	if (entry->kind != ENTRY_TIME && entry->stack)
		entry->stack->was_entered = true;
	gathered->listener.enter(entry, gathered->listener.context);
}

void wait_entries_lose(const struct wait_entries *gathered, uint64_t service, enum loss_kind kind,
		       uint64_t count)
{
	gathered->listener.lose(service, kind, count, gathered->closing, gathered->period,
				gathered->listener.context);
}

/*
 * A waker or holder that has lost its name is a loss only where the waiters were too many as well.
 * Otherwise the row still has its service, whose own answers lack nothing.
 */
static void count_folding(struct wait_service *service, const struct wait_entry *entry)
{
	uint64_t count = entry->kind == ENTRY_SUM ? entry->sum.count : 1;

	if (entry->kind != ENTRY_CONTENDER && (entry->tid < 0 || entry->self.nameless))
		service->folded_threads += count;
	if (entry->kind == ENTRY_TIME)
		return;
	if (entry->self.and_below || (entry->kind == ENTRY_CONTENDER && !entry->other.cgroup) ||
	    (entry->stack ? entry->stack->flags & CHUNK_WAIT_SHORTENED
			  : entry->kind == ENTRY_SUM && entry->tid < 0) ||
	    (entry->other.nameless && entry->other.pid < 0 && service->folded_threads))
		service->folded_waits += count;
}

static void enter_service(struct wait_entries *gathered, struct wait_service *service)
{
	for (enum wait_allowance which = FOR_SUMS; which < ALLOWANCE_COUNT; which++) {
		wait_entry_list *entries = &service->entries[which];

		service->spent[which] +=
			wait_fold(entries, wait_entries_allowance(gathered, service, which),
				  service->id, &gathered->stacks);
		array_for_each(entry, entries) {
			count_folding(service, entry);
			wait_entries_enter(gathered, entry);
			if (entry->kind != ENTRY_TIME)
				wait_stack_release(entry->stack);
		}
		array_free(entries);
	}
	wait_entries_lose(gathered, service->id, LOSS_FOLDED_THREADS, service->folded_threads);
	wait_entries_lose(gathered, service->id, LOSS_FOLDED_WAITS, service->folded_waits);
}

/* Leaves only what it has spent. */
static void settle_service(const struct wait_entries *gathered, struct wait_service *service,
			   double ns_for_work)
{
	double seconds = (double)(gathered->period - gathered->closing) / SECOND;
	struct wait_service next = { .id = service->id, .has_unfollowed = service->has_unfollowed };

	cpu_budget_charge(gathered->listener.budget, service->id,
			  service->cpu_ns + (uint64_t)((double)service->work * ns_for_work));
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
	if (service->has_unfollowed)
		return false;
	free(service);
	return true;
}

void wait_entries_close(struct wait_entries *gathered, uint64_t began_ns)
{
	uint64_t work = gathered->unknown.work;

	enter_service(gathered, &gathered->unknown);
	map_for_each(entry, &gathered->services) {
		enter_service(gathered, entry->value);
		work += ((struct wait_service *)entry->value)->work;
	}
	wait_entries_lose(gathered, 0, LOSS_LOST_WAIT_RECORDS, gathered->dropped);
	gathered->dropped = 0;

	double ns_for_work = (double)(thread_cpu_ns() - began_ns) / (double)MAX(work, 1);

	settle_service(gathered, &gathered->unknown, ns_for_work);
	map_for_each(entry, &gathered->services)
		settle_service(gathered, entry->value, ns_for_work);
	map_remove_if(&gathered->services, free_if_settled, NULL);
}

void wait_entries_free(struct wait_entries *gathered)
{
	map_free_with_values(&gathered->services);
	wait_stacks_free(&gathered->stacks);
}
