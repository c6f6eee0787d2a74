/* The stacks of blocked threads, each kept once under a hash of its addresses. */
#pragma once

#include "collect/waits/waits_shares.bpf.h"
#include "collect/waits/waits_x86_64.bpf.h"

enum {
	LARGEST_FRAME = 1 << 20,
	LOWEST_CODE = 1 << 16,
	/* How many new stacks a service may have in a period: whole ones, then shortened ones. */
	MOST_WHOLE_STACKS = 256,
	MOST_SHORT_STACKS = 384,
	MOST_KERNEL_STACKS = 512,
};

/* The scan can be interrupted by the hooks, which cannot interrupt each other. */
enum workspace_user {
	FOR_HOOKS,
	FOR_SCAN,
	WORKSPACE_COUNT
};

struct workspace {
	struct wait_addresses stack;
	struct wait_report report;
	struct wait_sum_key key;
	__u64 address;
};

/* How the memory of a task that is not running can be read. */
enum reach {
	REACH_SHARED,   /* it is the current task's too */
	REACH_SLEEPING, /* from a program that may sleep */
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u64);
	__type(value, struct wait_addresses);
} stacks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, WORKSPACE_COUNT);
	__type(key, __u32);
	__type(value, struct workspace);
} workspaces SEC(".maps");

static __always_inline struct workspace *workspace_for(__u32 user)
{
	return bpf_map_lookup_elem(&workspaces, &user);
}

static __always_inline bool has_user_stack(const struct task_struct *task)
{
	return task->mm && !(task->flags & (PF_KTHREAD | PF_IO_WORKER));
}

static __always_inline bool is_in_system_call(struct task_struct *task)
{
	return has_user_stack(task) && entry_of(task).syscall >= 0;
}

/* Never 0. It is global so that the verifier goes through the loop only once. */
__noinline __u64 key_of_stack(const struct wait_addresses *stack)
{
	const __u64 *words = (const __u64 *)stack;
	__u64 key = 0;

	for (unsigned index = 0; stack && index < sizeof(*stack) / sizeof(*words); index++)
		key = ((key << 23 | key >> 41) ^ words[index]) * 0x9e3779b97f4a7c15ULL;
	return key | 1;
}

/* Returns the key, or 0 if the stack is new and the service has had `most` of those. */
static __noinline __u64 keep_if_room(const struct wait_addresses *stack, __u64 service, __u32 most)
{
	__u64 key = key_of_stack(stack);

	if (bpf_map_lookup_elem(&stacks, &key))
		return key;

	struct wait_usage *usage = usage_of(service);

	if (!usage || !take_room(usage, ROOM_FOR_STACKS, most))
		return 0;
	bpf_map_update_elem(&stacks, &key, stack, BPF_NOEXIST);
	return key;
}

/* What is left still tells the kind of wait. */
static __noinline __u64 keep_short(struct wait_addresses *stack, __u64 service, bool with_leaf)
{
	if (stack->user[0])
		stack->flags = CHUNK_WAIT_TRUNCATED | CHUNK_WAIT_SHORTENED;
	__builtin_memset(stack->user + 1, 0, sizeof(stack->user) - sizeof(*stack->user));

	__u64 key = with_leaf ? keep_if_room(stack, service, MOST_SHORT_STACKS) : 0;

	stack->user[0] = 0;
	key = key ?: keep_if_room(stack, service, MOST_KERNEL_STACKS);
	if (!key)
		add_overflow(usage_of(service), OVERFLOW_SUMS, 1);
	return key;
}

/*
 * The map forgets the stacks that were used longest ago. Only a part of it can be new in a period,
 * so each lasts until the reader has come.
 */
static __always_inline __u64 keep_stack(struct wait_addresses *stack, __u64 service)
{
	return keep_if_room(stack, service, MOST_WHOLE_STACKS) ?: keep_short(stack, service, true);
}

/* For the hooks. Of the program's frames it leaves the innermost, or none. */
static __always_inline __u64 shorten_stack(__u64 key, __u64 service, bool with_leaf)
{
	const struct wait_addresses *stack = bpf_map_lookup_elem(&stacks, &key);
	struct workspace *workspace = workspace_for(FOR_HOOKS);

	if (!stack || !workspace)
		return key;
	bpf_probe_read_kernel(&workspace->stack, sizeof(*stack), stack);
	return keep_short(&workspace->stack, service, with_leaf);
}

/*
 * Without frame pointers the register holds anything. The kernel's own walk follows it regardless,
 * and the data that it finds would make each wait's stack a new one. This stops at a frame that is
 * not further up the stack, and at a word that cannot be a return address.
 */
static __always_inline void follow_frames(struct task_struct *task, const struct entry *entry,
					  enum reach reach, struct wait_addresses *stack)
{
	__u64 heap = task->mm->start_brk;
	__u64 heap_size = task->mm->brk - heap;
	__u64 floor = entry->stack;
	struct frame_record frame = { .caller = entry->frame };

	for (int depth = 1; depth < WAIT_USER_DEPTH; depth++) {
		void *address = (void *)frame.caller;

		if (frame.caller - floor >= LARGEST_FRAME)
			return;
		floor = frame.caller + sizeof(frame);
		if (reach == REACH_SHARED
			    ? bpf_probe_read_user(&frame, sizeof(frame), address)
			    : bpf_copy_from_user_task(&frame, sizeof(frame), address, task, 0))
			return;
		if (frame.return_address < LOWEST_CODE ||
		    frame.return_address >> USER_ADDRESS_BITS ||
		    frame.return_address - heap < heap_size ||
		    frame.return_address - entry->stack < floor - entry->stack)
			return;
		stack->user[depth] = frame.return_address;
	}
}

/* Completes a stack that has its kernel part. */
static __always_inline void finish_stack(struct task_struct *task, enum reach reach, bool in_reach,
					 struct wait_addresses *stack)
{
	__builtin_memset(stack->user, 0, sizeof(stack->user));
	stack->flags = has_user_stack(task) ? CHUNK_WAIT_TRUNCATED : 0;
	if (has_user_stack(task) && can_read_registers()) {
		struct entry entry = entry_of(task);

		stack->user[0] = entry.instruction;
		stack->flags = in_reach ? 0 : CHUNK_WAIT_TRUNCATED;
		if (in_reach)
			follow_frames(task, &entry, reach, stack);
	}
}

/* `task` is the current one. The kernel's helpers zero what they do not fill. */
static __always_inline __u64 take_own_stack(void *context, struct task_struct *task, __u64 service,
					    struct wait_addresses *stack)
{
	bpf_get_stack(context, stack->kernel, sizeof(stack->kernel), 0);
	if (can_read_registers() || !has_user_stack(task)) {
		finish_stack(task, REACH_SHARED, true, stack);
	} else {
		stack->flags = 0;
		bpf_get_stack(context, stack->user, sizeof(stack->user), BPF_F_USER_STACK);
	}
	return keep_stack(stack, service);
}

static __always_inline __u64 take_sleeper_stack(struct task_struct *task, __u64 service,
						enum reach reach, bool in_reach,
						struct wait_addresses *stack)
{
	bpf_get_task_stack(task, stack->kernel, sizeof(stack->kernel), 0);
	finish_stack(task, reach, in_reach, stack);
	return keep_stack(stack, service);
}
