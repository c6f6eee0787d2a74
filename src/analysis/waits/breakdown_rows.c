#include "analysis/waits/breakdown_rows.h"

#include "scan/keys.h"

uint32_t breakdown_add_name(struct breakdown *breakdown, const char *name, bool *failed)
{
	if (!name)
		return NAME_UNKNOWN;

	uint32_t number = string_pool_add(&breakdown->strings, name);

	*failed |= number == ROW_NONE;
	return number;
}

struct actor breakdown_add_actor(struct breakdown *breakdown, const struct chunk *chunk,
				 uint32_t row, bool *failed)
{
	const struct chunk_thread *thread = &chunk->threads.items[row];
	const char *path = chunk_cgroup_path(chunk, thread->cgroup);
	bool knows_process = !(thread->flags & CHUNK_THREAD_PROCESS_UNKNOWN);

	if (!thread->pid)
		return actor_nameless(row ? ACTOR_IDLE : ACTOR_UNKNOWN);
	return (struct actor){
		.kind = ACTOR_THREAD,
		.cgroup = breakdown_add_name(breakdown, thread->cgroup ? path : NULL, failed),
		.comm = breakdown_add_name(breakdown, thread_name(chunk, row, NULL), failed),
		.process = breakdown_add_name(
			breakdown, knows_process ? chunk_text(chunk, thread->process) : NULL,
			failed),
		.pid = MAX(thread->pid, 0),
	};
}

void breakdown_add_block(struct breakdown *breakdown, const struct explained_block *block,
			 bool *failed)
{
	struct explained_block key = { block->kind, block->stack, .waker = block->waker };
	struct explained_block *sum = row_set_get(&breakdown->blocks.set, &key);

	*failed |= !sum;
	if (!sum)
		return;
	sum->ns += block->ns;
	sum->count += block->count;
	sum->truncated |= block->truncated;
}

void breakdown_add_contender(struct breakdown *breakdown,
			     const struct explained_contender *contender, bool *failed)
{
	struct explained_contender key = { .holder = contender->holder };

	/* A neighbour that forks all the time is still one row. */
	key.holder.pid = 0;

	uint32_t row = row_set_intern(&breakdown->contenders.set, &key);

	if (row == ROW_NONE) {
		*failed = true;
		return;
	}
	breakdown->contenders.items[row].ns += contender->ns;
	breakdown->contenders.items[row].selected |= contender->selected;
}

/* 0 for what held a thread up in the kernel, 1 for what may have, and 2 for the rest. */
static int rank_of(enum time_part part, const struct actor *waker)
{
	if (part < PART_BLOCKED || wait_kind_is_stall(part - PART_BLOCKED) ||
	    part == PART_BLOCKED + WAIT_OTHER)
		return 0;
	if (wait_kind_is_rest(part - PART_BLOCKED))
		return 2;
	return waker->kind == ACTOR_THREAD ? 1 : 2;
}

static int compare_stalls(const void *left, const void *right)
{
	const struct stall *a = left;
	const struct stall *b = right;

	return COMPARE(rank_of(a->part, &a->waker), rank_of(b->part, &b->waker))
		       ?: COMPARE(b->ns, a->ns)
		       ?: COMPARE(a->tid, b->tid);
}

void breakdown_offer_stall(struct breakdown *breakdown, struct stall stall,
			   const struct chunk *chunk, uint32_t thread, bool *failed)
{
	struct stall *replaced = NULL;

	if (chunk->threads.items[thread].tid >= 0)
		stall.tid = chunk->threads.items[thread].tid;
	if (breakdown->stalls.count == MOST_STALLS)
		replaced = array_last(&breakdown->stalls);
	/* A wait for a CPU is listed in each period that it lasts into. */
	array_for_each(known, &breakdown->stalls)
		if (known->tid == stall.tid && known->start == stall.start)
			replaced = known;
	if (replaced && compare_stalls(replaced, &stall) < 0)
		return;
	stall.thread = breakdown_add_actor(breakdown, chunk, thread, failed);
	if (replaced)
		*replaced = stall;
	else
		*failed |= !array_append(&breakdown->stalls, stall);
	array_sort(&breakdown->stalls, compare_stalls);
}

static int compare_contenders(const void *left, const void *right)
{
	return COMPARE(((const struct explained_contender *)right)->ns,
		       ((const struct explained_contender *)left)->ns);
}

static int compare_blocks(const void *left, const void *right)
{
	const struct explained_block *a = left;
	const struct explained_block *b = right;

	return COMPARE(rank_of(PART_BLOCKED + a->kind, &a->waker),
		       rank_of(PART_BLOCKED + b->kind, &b->waker))
		       ?: COMPARE(b->ns, a->ns);
}

void breakdown_sort_lists(struct breakdown *breakdown)
{
	array_sort(&breakdown->contenders, compare_contenders);
	array_sort(&breakdown->blocks, compare_blocks);
}

void breakdown_finish_lists(struct breakdown *breakdown)
{
	int64_t waited = breakdown->time.ns[PART_CPU_WAIT];
	__int128 blamed = 0;

	/*
	 * Blame goes under the name that a thread had at the time, and its wait under the last of
	 * that second. So a selection can have more of the one than of the other.
	 */
	array_for_each(contender, &breakdown->contenders)
		blamed += contender->ns;
	array_for_each(contender, &breakdown->contenders)
		if (blamed > MAX(waited, 0))
			contender->ns = (int64_t)((__int128)contender->ns * waited / blamed);
	breakdown_sort_lists(breakdown);
}
