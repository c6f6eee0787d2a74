#include "collect/waits/wait_fold.h"

#include <string.h>

#include "base/row_set.h"

/* About what each takes in the store. */
enum {
	TIME_BYTES = 14,
	SUM_BYTES = 10,
	CONTENDER_BYTES = 6,
};

enum {
	/* An entry with this part of its group's time keeps its stack and its waker. */
	LARGE_PART = 8,
};

#define BY_PROCESS (DROP_TID | DROP_COMM | DROP_OTHER_COMM)
#define BY_NAME (DROP_TID | DROP_PID | DROP_OTHER_PID)
#define BY_CGROUP (DROP_TID | DROP_COMM | DROP_PID | DROP_OTHER_COMM | DROP_OTHER_PID)

static const struct step {
	unsigned details; /* in which the entries of a group may differ */
	enum {
		WHOLE_STACK,
		TO_LEAF,
		KERNEL_ONLY,
		NO_STACK
	} stack;
	uint32_t least; /* a smaller group is not worth what it would lose */
	bool spares_large;
	bool across_cgroups;
	bool only_contenders;
	bool across_holder_cgroups; /* of one service */
} steps[] = {
	{ DROP_TID, WHOLE_STACK, .least = 4 },
	{ BY_PROCESS, WHOLE_STACK, .least = 4 },
	{ BY_NAME, WHOLE_STACK, .least = 8 },
	{ DROP_TID | DROP_COMM | DROP_OTHER_PID, WHOLE_STACK, 2, .only_contenders = true },
	{ DROP_TID, WHOLE_STACK, 2, .only_contenders = true, .across_holder_cgroups = true },
	{ BY_PROCESS, TO_LEAF, 4, .spares_large = true },
	{ BY_NAME, TO_LEAF, 8, .spares_large = true },
	{ BY_PROCESS | DROP_OTHER_PID, TO_LEAF, 4, .spares_large = true },
	{ BY_CGROUP, KERNEL_ONLY, 4, .spares_large = true },
	{ BY_CGROUP, WHOLE_STACK, 2, .only_contenders = true, .across_holder_cgroups = true },
	{ BY_CGROUP | DROP_OTHER, KERNEL_ONLY, 2, .across_cgroups = true },
	{ BY_CGROUP | DROP_OTHER, NO_STACK, 96, .spares_large = true, .across_cgroups = true },
};

struct group {
	struct wait_sum_key key;
	uint64_t length_class;
	/* Not part of the key. */
	uint32_t size;
	uint32_t into; /* one more than the index of the entry that takes the others; or 0 */
	bool is_chosen;
	int64_t bytes;
	uint64_t total;
};

static bool is_same_cgroup(const struct wait_identity *a, const struct wait_identity *b)
{
	return a->cgroup == b->cgroup && a->unified == b->unified;
}

static void merge_names(struct wait_identity *sum, const struct wait_identity *identity)
{
	wait_identity_drop(sum,
			   identity->nameless ||
				   memcmp(sum->comm, identity->comm, sizeof(sum->comm)) != 0,
			   sum->pid != identity->pid);
}

/* Where the service is unknown, the root is what its cgroups have in common. */
static void widen_to_service(struct wait_identity *identity, uint64_t service)
{
	wait_identity_drop(identity, true, true);
	identity->cgroup = service ?: 1;
	identity->unified = 1;
	identity->and_below = true;
}

static struct wait_stack *common_stack(struct wait_stack *a, struct wait_stack *b,
				       struct wait_stacks *stacks)
{
	for (int with_leaf = 1; a != b && with_leaf >= 0; with_leaf--) {
		a = wait_stacks_shorten(stacks, a, with_leaf);
		b = wait_stacks_shorten(stacks, b, with_leaf);
	}
	return a == b ? a : NULL;
}

/* Both return whether `entry` has the longest wait. */
static bool merge_times(struct wait_entry *sum, const struct wait_entry *entry)
{
	struct wait_tally *tally = &sum->tally;

	tally->on_cpu += entry->tally.on_cpu;
	tally->cpu_wait += entry->tally.cpu_wait;
	tally->throttled += entry->tally.throttled;
	tally->brief += entry->tally.brief;
	tally->unexplained += entry->tally.unexplained;
	sum->busy_cpu_wait += entry->busy_cpu_wait;
	for (size_t index = 0; index < WAIT_CLASS_COUNT; index++)
		tally->cpu_waits[index] += entry->tally.cpu_waits[index];
	if (entry->tally.longest <= tally->longest)
		return false;
	tally->longest = entry->tally.longest;
	tally->longest_start = entry->tally.longest_start;
	tally->longest_flags = entry->tally.longest_flags;
	return true;
}

static bool merge_sums(struct wait_entry *sum, const struct wait_entry *entry,
		       struct wait_stacks *stacks)
{
	struct wait_stack *stack = wait_stack_hold(common_stack(sum->stack, entry->stack, stacks));

	wait_stack_release(sum->stack);
	sum->stack = stack;
	if (sum->other.pid > 0)
		sum->sum.other_pid = sum->other.pid;
	if (is_same_cgroup(&sum->other, &entry->other) && !sum->other.pid == !entry->other.pid)
		merge_names(&sum->other, &entry->other);
	else if (sum->holder_service && sum->holder_service == entry->holder_service)
		widen_to_service(&sum->other, sum->holder_service);
	else
		sum->other = (struct wait_identity){ 0 };
	sum->sum.total += entry->sum.total;
	sum->sum.count += entry->sum.count;
	sum->earlier += entry->earlier;
	if (entry->sum.longest <= sum->sum.longest)
		return false;
	sum->sum.longest = entry->sum.longest;
	sum->sum.longest_start = entry->sum.longest_start;
	return true;
}

/* Leaves in `sum` what both have in common. */
static void merge(struct wait_entry *sum, const struct wait_entry *entry, uint64_t service,
		  struct wait_stacks *stacks)
{
	if (sum->tid != entry->tid)
		sum->tid = -1;
	merge_names(&sum->self, &entry->self);
	if (!is_same_cgroup(&sum->self, &entry->self) || entry->self.and_below) {
		widen_to_service(&sum->self, service);
		sum->tid = -1;
	}
	if (sum->kind == ENTRY_TIME ? merge_times(sum, entry) : merge_sums(sum, entry, stacks)) {
		sum->member_pid = entry->member_pid;
		sum->member_tid = entry->member_tid;
		sum->seen = entry->seen;
	}
}

/* A stack is stored once, so only the first entry that has it in a `round` pays for it. */
static int64_t bytes_of(const struct wait_entry *entry, uint64_t round)
{
	if (entry->kind != ENTRY_SUM)
		return entry->kind == ENTRY_TIME ? TIME_BYTES : CONTENDER_BYTES;
	if (!entry->stack || entry->stack->costed == round)
		return SUM_BYTES;
	entry->stack->costed = round;
	return SUM_BYTES + wait_stack_bytes(entry->stack);
}

static int64_t bytes_of_all(const wait_entry_list *entries, struct wait_stacks *stacks)
{
	int64_t bytes = 0;

	stacks->costings++;
	array_for_each(entry, entries)
		bytes += bytes_of(entry, stacks->costings);
	return bytes;
}

static struct group group_of(const struct wait_entry *entry, const struct step *step,
			     struct wait_stacks *stacks)
{
	struct group group = { .key = { entry->self, .tid = entry->tid, .kind = entry->kind } };

	if (entry->kind != ENTRY_TIME) {
		struct wait_stack *stack = step->stack == NO_STACK ? NULL : entry->stack;

		if (step->stack != WHOLE_STACK)
			stack = wait_stacks_shorten(stacks, stack, step->stack == TO_LEAF);
		group.key.stack = stack ? stack->key : 0;
		group.key.other = entry->other;
		group.key.flags = (uint16_t)entry->flags;
	}
	/* A mean would hide a few long waits among many short ones. Each class is 4 times the last.
	 */
	if (entry->kind == ENTRY_SUM && !(entry->flags & CHUNK_WAIT_UNFINISHED) &&
	    !step->across_cgroups)
		group.length_class =
			__builtin_clzll((entry->sum.total + entry->earlier) / entry->sum.count |
					1) /
			2;
	wait_key_drop(&group.key, step->details);
	if (step->across_holder_cgroups && entry->holder_service)
		widen_to_service(&group.key.other, entry->holder_service);
	if (step->across_cgroups)
		group.key.self.cgroup = group.key.self.unified = group.key.self.and_below = 0;
	return group;
}

static uint64_t total_of(const struct wait_entry *entry)
{
	return entry->kind == ENTRY_TIME ? 0 : entry->sum.total;
}

struct folding {
	ROW_SET(struct group) groups;
	ARRAY(uint32_t) group_of_entry;
	ARRAY(struct group *) largest;
};

static void folding_free(struct folding *folding)
{
	row_set_free(&folding->groups.set);
	array_free(&folding->group_of_entry);
	array_free(&folding->largest);
}

static bool gather(struct folding *folding, const wait_entry_list *entries, const struct step *step,
		   struct wait_stacks *stacks)
{
	stacks->costings++;
	array_for_each(entry, entries) {
		struct group key = group_of(entry, step, stacks);
		uint32_t row = row_set_intern(&folding->groups.set, &key);

		if (row == ROW_NONE || !array_append(&folding->group_of_entry, row))
			return false;
		folding->groups.items[row].size++;
		folding->groups.items[row].bytes += bytes_of(entry, stacks->costings);
		folding->groups.items[row].total += total_of(entry);
	}
	array_for_each(group, &folding->groups)
		if (group->size >= step->least && !array_append(&folding->largest, group))
			return false;
	return true;
}

static int compare_groups(const void *left, const void *right)
{
	return COMPARE((*(struct group *const *)right)->size, (*(struct group *const *)left)->size);
}

static void take_step(wait_entry_list *entries, const struct step *step, int64_t excess,
		      uint64_t service, struct wait_stacks *stacks)
{
	CLEANUP(folding_free)
	struct folding folding = { .groups.set = row_set_make(sizeof(struct group),
							      offsetof(struct group, size)) };
	size_t kept = 0;

	if (!gather(&folding, entries, step, stacks))
		return;
	array_sort(&folding.largest, compare_groups);
	for (size_t index = 0; index < folding.largest.count && excess > 0; index++) {
		struct group *group = folding.largest.items[index];

		group->is_chosen = true;
		/* Only half is counted on, so that groups of much the same size go together. */
		excess -= (group->bytes - group->bytes / group->size) / 2;
	}
	for (size_t index = 0; index < folding.group_of_entry.count; index++) {
		struct wait_entry *entry = &entries->items[index];
		struct group *group = &folding.groups.items[folding.group_of_entry.items[index]];
		bool joins = group->is_chosen &&
			     !(step->spares_large && total_of(entry) > group->total / LARGE_PART);

		if (joins && group->into) {
			merge(&entries->items[group->into - 1], entry, service, stacks);
			if (entry->kind != ENTRY_TIME)
				wait_stack_release(entry->stack);
			continue;
		}
		entries->items[kept++] = *entry;
		if (joins)
			group->into = (uint32_t)kept;
	}
	entries->count = kept;
}

int64_t wait_fold(wait_entry_list *entries, int64_t allowance, uint64_t service,
		  struct wait_stacks *stacks)
{
	int64_t bytes = bytes_of_all(entries, stacks);
	bool are_contenders = entries->items && entries->items->kind == ENTRY_CONTENDER;

	for (size_t index = 0; index < LENGTH(steps) && bytes > MAX(allowance, 0); index++) {
		if (steps[index].only_contenders && !are_contenders)
			continue;
		take_step(entries, &steps[index], bytes - allowance, service, stacks);
		bytes = bytes_of_all(entries, stacks);
	}
	return bytes;
}
