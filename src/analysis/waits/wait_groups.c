#include "analysis/waits/wait_groups.h"

#include "analysis/waits/breakdown_rows.h"

struct wait_grouper wait_grouper_make(struct breakdown *breakdown)
{
	return (struct wait_grouper){ breakdown,
				      .wakers.set = row_set_keyed(struct group_waker, ns) };
}

void wait_grouper_free(struct wait_grouper *grouper)
{
	row_set_free(&grouper->wakers.set);
}

/* Which of these finishes an interrupt's work depends on the load, and is no change of waker. */
static bool serves_interrupts(const struct breakdown *breakdown, const struct actor *actor)
{
	static const char *const starts[] = { "ksoftirqd/", "kworker/", "irq/", "napi/",
					      "ktimers/" };
	const char *comm = breakdown_text(breakdown, actor->comm) ?: "";
	const char *cgroup = breakdown_text(breakdown, actor->cgroup) ?: "/";

	for (size_t index = 0; strcmp(cgroup, "/") == 0 && index < LENGTH(starts); index++)
		if (has_prefix(comm, starts[index]))
			return true;
	return false;
}

static enum waker_role role_of(const struct breakdown *breakdown, const struct actor *thread,
			       const struct actor *waker)
{
	if (waker->kind == ACTOR_NOBODY)
		return WAKER_NOBODY;
	if (waker->kind == ACTOR_UNKNOWN)
		return WAKER_UNKNOWN;
	if (waker->kind != ACTOR_THREAD || serves_interrupts(breakdown, waker))
		return WAKER_INTERRUPT;
	if (waker->pid && waker->pid == thread->pid)
		return WAKER_OWN_THREAD;
	if (waker->cgroup == thread->cgroup &&
	    (waker->process == thread->process || (!waker->pid && waker->process == NAME_UNKNOWN)))
		return WAKER_SIBLING;
	return WAKER_PEER;
}

void wait_group_add_stack(struct wait_group *group, uint32_t stack, bool is_whole)
{
	group->has_other_stacks |= group->has_whole_stack && is_whole && stack != group->stack;
	if (!group->has_whole_stack) {
		group->stack = stack;
		group->has_whole_stack = is_whole;
	}
}

void breakdown_note_service(struct breakdown *breakdown, struct service service)
{
	const struct service *first = &breakdown->groups.items->service;

	breakdown->several_cgroups |= service.cgroup != first->cgroup;
	breakdown->several_processes |= service.process != first->process;
}

static uint32_t add_to_group(struct breakdown *breakdown, const struct wait_group *key,
			     const struct grouped_waits *waits)
{
	uint32_t row = row_set_intern(&breakdown->groups.set, key);

	if (row == ROW_NONE)
		return row;

	struct wait_group *group = &breakdown->groups.items[row];

	wait_lengths_add(waits->before ? &group->before : &group->now, waits->ns, waits->count,
			 waits->length_ns);
	wait_group_add_stack(group, waits->stack, !waits->truncated);
	return row;
}

bool wait_grouper_add(struct wait_grouper *grouper, const struct grouped_waits *waits)
{
	struct breakdown *breakdown = grouper->breakdown;
	enum waker_role role = role_of(breakdown, &waits->thread, &waits->waker);
	struct wait_group key = {
		.kind = waits->kind,
		.role = role,
		.service = { waits->thread.cgroup, waits->thread.process },
		.whole = ROW_NONE,
		.waker = actor_nameless(ACTOR_UNKNOWN),
	};

	if (role == WAKER_PEER)
		key.peer = (struct service){ waits->waker.cgroup, waits->waker.process };
	key.whole = add_to_group(breakdown, &key, waits);
	if (key.whole == ROW_NONE)
		return false;

	breakdown_note_service(breakdown, key.service);
	key.place = waits->place;

	struct group_waker waker = { add_to_group(breakdown, &key, waits), waits->waker, 0 };

	if (role == WAKER_INTERRUPT)
		waker.waker = actor_nameless(ACTOR_INTERRUPT);

	struct group_waker *sum =
		waker.group == ROW_NONE ? NULL : row_set_get(&grouper->wakers.set, &waker);

	if (sum)
		sum->ns += waits->ns;
	return sum;
}

static int compare_wakers(const void *left, const void *right)
{
	const struct group_waker *a = left;
	const struct group_waker *b = right;

	return COMPARE(a->group, b->group) ?: COMPARE(b->ns, a->ns);
}

/* What the wakers of one group, which begin at `first` with the greatest, have in common. */
static const struct group_waker *choose_waker(const struct group_waker *first,
					      const struct group_waker *end, struct actor *chosen)
{
	const struct group_waker *next = first;
	int64_t all = 0;
	int64_t by_process = 0;
	int64_t by_name = 0;

	for (; next < end && next->group == first->group; next++) {
		all += next->ns;
		by_process += next->waker.pid == first->waker.pid ? next->ns : 0;
		by_name += next->waker.comm == first->waker.comm ? next->ns : 0;
	}
	if (chosen->kind != ACTOR_UNKNOWN)
		return next;
	*chosen = first->waker;
	if (by_process < all / 2)
		chosen->pid = 0;
	if (by_name < all / 2)
		chosen->comm = chosen->process;
	return next;
}

void wait_grouper_finish(struct wait_grouper *grouper)
{
	if (!grouper->wakers.count)
		return;

	const struct group_waker *end = grouper->wakers.items + grouper->wakers.count;

	array_sort(&grouper->wakers, compare_wakers);
	for (const struct group_waker *next = grouper->wakers.items; next < end;)
		next = choose_waker(next, end,
				    &grouper->breakdown->groups.items[next->group].waker);
}
