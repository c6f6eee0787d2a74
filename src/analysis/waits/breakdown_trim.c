#include "analysis/waits/breakdown_trim.h"

#include "analysis/waits/breakdown_rows.h"
#include "base/units.h"

enum {
	/* Of each list, so many rows stay whole, and half as many again keep some of their names.
	 */
	KEPT = 2048,
	KEPT_IN_PART = KEPT + KEPT / 2,
	MOST_ROWS = 4 * KEPT,
	MOST_NEW_TEXT = 4 * MIB,
};

static size_t text_size(const struct breakdown *breakdown)
{
	return breakdown->strings.bytes.count + breakdown->stacks.bytes.count;
}

bool breakdown_is_large(const struct wait_grouper *grouper)
{
	const struct breakdown *breakdown = grouper->breakdown;

	return MAX(breakdown->blocks.count, breakdown->contenders.count) > MOST_ROWS ||
	       MAX(breakdown->groups.count, grouper->wakers.count) > MOST_ROWS ||
	       text_size(breakdown) > breakdown->trimmed_text_size + MOST_NEW_TEXT;
}

/* Rows go from the old breakdown into the new, and take their text with them. */
struct move {
	struct breakdown old;
	struct breakdown *new;
	bool failed;
};

static void move_name(struct move *move, uint32_t *name)
{
	*name = breakdown_add_name(move->new, breakdown_text(&move->old, *name), &move->failed);
}

static void move_actor(struct move *move, struct actor *actor)
{
	move_name(move, &actor->cgroup);
	move_name(move, &actor->comm);
	move_name(move, &actor->process);
}

/* With `to_place`, the callers of its place are left out. */
static void move_stack(struct move *move, uint32_t *stack, bool to_place)
{
	const char *text = string_pool_get(&move->old.stacks, *stack);
	size_t size = string_pool_length(&move->old.stacks, *stack);

	if (to_place) {
		struct wait_frames frames;

		wait_stack_split(text, size, &frames);

		size_t callers = wait_place_of(&frames).callers;

		if (callers < frames.count)
			size = (size_t)(frames.items[callers].name - 1 - text);
	}
	*stack = string_pool_intern(&move->new->stacks, text, size);
	if (*stack == ROW_NONE) {
		move->failed = true;
		*stack = 0;
	}
}

/* What is left of an actor is its cgroup, or with `wholly` only whether it is a thread. */
static void blur(struct actor *actor, bool wholly)
{
	if (actor->kind == ACTOR_THREAD)
		*actor = (struct actor){ ACTOR_THREAD, wholly ? NAME_UNKNOWN : actor->cgroup,
					 NAME_UNKNOWN, NAME_UNKNOWN, 0 };
}

static struct row_set take_rows(struct row_set *set)
{
	struct row_set rows = *set;

	*set = row_set_make(rows.row_size, rows.key_size);
	return rows;
}

static void move_blocks(struct move *move)
{
	array_for_each(block, &move->old.blocks) {
		bool is_light = (size_t)(block - move->old.blocks.items) >= KEPT;
		bool is_full = is_light && move->new->blocks.count >= KEPT_IN_PART;

		if (is_light) {
			block->truncated |= block->stack != 0;
			blur(&block->waker, is_full);
		}
		block->stack = is_full ? 0 : block->stack;
		move_stack(move, &block->stack, is_light);
		move_actor(move, &block->waker);
		breakdown_add_block(move->new, block, &move->failed);
	}
}

static void move_contenders(struct move *move)
{
	array_for_each(contender, &move->old.contenders) {
		if ((size_t)(contender - move->old.contenders.items) >= KEPT)
			blur(&contender->holder, move->new->contenders.count >= KEPT_IN_PART);
		move_actor(move, &contender->holder);
		breakdown_add_contender(move->new, contender, &move->failed);
	}
}

static int64_t weight_of(const struct wait_group *group)
{
	return MAX(group->now.ns, group->before.ns);
}

/* What surely held a thread up comes first. A whole weighs as much as any of its parts. */
static int compare_groups(const void *left, const void *right)
{
	const struct wait_group *a = *(struct wait_group *const *)left;
	const struct wait_group *b = *(struct wait_group *const *)right;

	return COMPARE(wait_kind_is_stall(b->kind), wait_kind_is_stall(a->kind))
		       ?: COMPARE(weight_of(b), weight_of(a))
		       ?: COMPARE(b->whole, a->whole);
}

static uint32_t move_group(struct move *move, struct wait_group group, bool is_light)
{
	struct wait_group key = group;

	if (is_light) {
		key.service.process = key.peer.process = NAME_UNKNOWN;
		if (move->new->groups.count >= KEPT_IN_PART)
			key.service.cgroup = key.peer.cgroup = NAME_UNKNOWN;
	}
	move_name(move, &key.service.cgroup);
	move_name(move, &key.service.process);
	if (key.role == WAKER_PEER) {
		move_name(move, &key.peer.cgroup);
		move_name(move, &key.peer.process);
	} else {
		key.peer = group.peer;
	}
	move_name(move, &key.place);
	move_stack(move, &key.stack, false);
	move_actor(move, &key.waker);
	key.now = key.before = (struct wait_lengths){ 0 };

	uint32_t row = row_set_intern(&move->new->groups.set, &key);

	move->failed |= row == ROW_NONE;
	if (row == ROW_NONE)
		return row;

	struct wait_group *sum = &move->new->groups.items[row];

	wait_lengths_join(&sum->now, &group.now);
	wait_lengths_join(&sum->before, &group.before);
	if (sum->waker.kind == ACTOR_UNKNOWN)
		sum->waker = key.waker;
	wait_group_add_stack(sum, key.stack, key.has_whole_stack);
	sum->has_other_stacks |= key.has_other_stacks;
	return row;
}

static int compare_wakers(const void *left, const void *right)
{
	return COMPARE(((const struct group_waker *)right)->ns,
		       ((const struct group_waker *)left)->ns);
}

/* `rows` has what each of the old groups has become, or ROW_NONE. */
static void move_wakers(struct move *move, struct wait_grouper *grouper, const uint32_t *rows)
{
	ROW_SET(struct group_waker) old = { .set = take_rows(&grouper->wakers.set) };

	array_sort(&old, compare_wakers);
	array_for_each(waker, &old) {
		struct group_waker key = { rows[waker->group], waker->waker, 0 };

		if (key.group == ROW_NONE)
			continue;
		if (grouper->wakers.count >= KEPT)
			blur(&key.waker, grouper->wakers.count >= KEPT_IN_PART);
		move_actor(move, &key.waker);

		uint32_t row = row_set_intern(&grouper->wakers.set, &key);

		move->failed |= row == ROW_NONE;
		if (row != ROW_NONE)
			grouper->wakers.items[row].ns += waker->ns;
	}
	row_set_free(&old.set);
}

/* A light part is dropped, since its whole has its time. */
static void move_groups(struct move *move, struct wait_grouper *grouper)
{
	size_t count = move->old.groups.count;
	AUTO_FREE struct wait_group **order = calloc(count + 1, sizeof(struct wait_group *));
	AUTO_FREE uint32_t *rows = calloc(count + 1, sizeof(*rows));

	if (!order || !rows) {
		move->failed = true;
		return;
	}
	for (size_t index = 0; index < count; index++) {
		order[index] = &move->old.groups.items[index];
		rows[index] = ROW_NONE;
	}
	qsort(order, count, sizeof(struct wait_group *), compare_groups);
	for (size_t index = 0; index < count; index++) {
		struct wait_group group = *order[index];

		if (group.whole != ROW_NONE &&
		    (index >= KEPT || (group.whole = rows[group.whole]) == ROW_NONE))
			continue;
		rows[order[index] - move->old.groups.items] =
			move_group(move, group, index >= KEPT);
	}
	move_wakers(move, grouper, rows);
}

bool breakdown_trim(struct wait_grouper *grouper)
{
	struct breakdown *breakdown = grouper->breakdown;

	breakdown_sort_lists(breakdown);

	struct move move = { .old = { .blocks.set = take_rows(&breakdown->blocks.set),
				      .contenders.set = take_rows(&breakdown->contenders.set),
				      .groups.set = take_rows(&breakdown->groups.set),
				      .strings = breakdown->strings,
				      .stacks = breakdown->stacks },
			     .new = breakdown };

	breakdown->strings = breakdown->stacks = (struct string_pool){ 0 };
	move_blocks(&move);
	move_contenders(&move);
	move_groups(&move, grouper);
	array_for_each(stall, &breakdown->stalls) {
		move_actor(&move, &stall->thread);
		move_actor(&move, &stall->waker);
		move_stack(&move, &stall->stack, false);
	}
	move_name(&move, &breakdown->short_cgroup);
	move_name(&move, &breakdown->limit_cgroup);
	breakdown_free(&move.old);
	breakdown->trimmed_text_size = text_size(breakdown);
	return !move.failed;
}

/* A whole comes before its parts. */
bool breakdown_add_groups(struct breakdown *breakdown, const struct breakdown *before)
{
	AUTO_FREE uint32_t *rows = calloc(before->groups.count + 1, sizeof(*rows));
	struct move move = { *before, breakdown, .failed = !rows };

	for (uint32_t index = 0; index < before->groups.count && !move.failed; index++) {
		struct wait_group group = before->groups.items[index];

		if (group.whole != ROW_NONE)
			group.whole = rows[group.whole];
		rows[index] = move_group(&move, group, false);
		if (!move.failed)
			breakdown_note_service(breakdown,
					       breakdown->groups.items[rows[index]].service);
	}
	if (!move.failed && breakdown->groups.count > MOST_ROWS) {
		CLEANUP(wait_grouper_free)
		struct wait_grouper finished = wait_grouper_make(breakdown);

		move.failed = !breakdown_trim(&finished);
		breakdown_sort_lists(breakdown);
	}
	return !move.failed;
}
