/* The sums of a period. A service that has used its share of them gets ever coarser keys. */
#pragma once

#include "collect/waits/waits_stacks.bpf.h"

enum {
	FOLD_STEP_COUNT = 6,
	/* A service with no more threads than this has some other reason for its many keys. */
	FEW_THREADS = 32,
	MOST_RENAMES = 16, /* of a thread in a period */
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct wait_sum_key);
	__type(value, struct wait_sum);
} even_sums SEC(".maps"), odd_sums SEC(".maps");

static __always_inline void *sums_of(const struct wait_thread *thread)
{
	return thread->period & 1 ? (void *)&odd_sums : (void *)&even_sums;
}

static __noinline bool add_if_there(const struct wait_thread *thread,
				    const struct wait_sum_key *key, __u64 start, __u64 length)
{
	struct wait_sum *sum = bpf_map_lookup_elem(sums_of(thread), key);

	if (!sum)
		return false;
	__sync_fetch_and_add(&sum->total, length);
	__sync_fetch_and_add(&sum->count, 1);
	if (length > sum->longest) {
		sum->longest = length;
		sum->longest_start = start;
		sum->pid = thread->self.pid;
		sum->tid = thread->tid;
	}
	return true;
}

/* Makes the key that of the step, from that of the one before. Returns the sums that it allows. */
static __noinline __u32 fold_key(struct wait_sum_key *key, const struct wait_thread *thread,
				 struct wait_usage *usage, int step)
{
	bool has_many_threads = usage->threads > FEW_THREADS;

	switch (step) {
	case 0:
		return 768;
	case 1:
		if (has_many_threads)
			wait_key_drop(key, DROP_TID);
		return 1024;
	case 2:
		if (has_many_threads)
			wait_key_drop(key, thread->is_alone ? DROP_PID : DROP_COMM);
		if (key->other.pid == thread->self.pid)
			wait_key_drop(key, DROP_OTHER_COMM);
		else if (key->kind == SUM_OF_CONTENDER || key->other.cgroup == key->self.cgroup)
			wait_key_drop(key, DROP_OTHER_PID);
		return 1280;
	case 3:
		key->stack = shorten_stack(key->stack, thread->service, true);
		return 1536;
	case 4:
		wait_key_drop(key, DROP_OTHER_COMM | DROP_OTHER_PID);
		return 1792;
	default:
		wait_key_drop(key, DROP_TID | DROP_COMM | DROP_PID | DROP_OTHER);
		if (key->self.cgroup != ROOT_CGROUP || key->self.unified != ROOT_CGROUP) {
			key->self.cgroup = thread->service;
			key->self.unified = ROOT_CGROUP;
			key->self.and_below = true;
		}
		key->stack = shorten_stack(key->stack, thread->service, false);
		return 2048;
	}
}

/*
 * Contenders have room of their own, since it is others who make them many. It is global so that
 * the verifier goes through it only once.
 */
__noinline int add_to_sum(const struct wait_thread *thread, const struct wait_sum_key *exact,
			  __u64 start, __u64 length)
{
	struct workspace *workspace = workspace_for(FOR_HOOKS);

	if (!thread || !exact || !workspace)
		return false;

	/* Before Linux 6.2, a global function's argument cannot be a map's key. */
	struct wait_sum_key *key = &workspace->key;

	*key = *exact;
	if (thread->renames > MOST_RENAMES)
		wait_key_drop(key, DROP_COMM);
	if (add_if_there(thread, key, start, length))
		return true;

	struct wait_usage *usage = usage_of(thread->service);
	struct wait_sum none = { .pid = thread->self.pid,
				 .tid = thread->tid,
				 .other_pid = key->other.pid };

	for (int step = 0; usage && step < FOLD_STEP_COUNT; step++) {
		__u32 most = fold_key(key, thread, usage, step);

		if (step && add_if_there(thread, key, start, length))
			return true;
		if (key->kind == SUM_OF_CONTENDER ? take_room(usage, ROOM_FOR_CONTENDERS, most / 2)
						  : take_room(usage, ROOM_FOR_SUMS, most)) {
			bpf_map_update_elem(sums_of(thread), key, &none, BPF_NOEXIST);
			if (add_if_there(thread, key, start, length))
				return true;
			break;
		}
	}
	add_overflow(usage, OVERFLOW_SUMS, 1);
	return false;
}

static __noinline int add_time_to_sum(const struct wait_thread *thread, int kind, __u64 length)
{
	struct wait_sum_key key = { .self = thread->self, .kind = kind };

	wait_key_drop(&key, DROP_TID | (thread->is_alone ? DROP_PID : 0));
	if (kind == SUM_OF_LONGEST)
		key.flags = thread->tally.longest_flags;
	if (length)
		add_to_sum(thread, &key,
			   kind == SUM_OF_LONGEST ? thread->tally.longest_start : thread->since,
			   length);
	return 0;
}

/* For a thread that ends without a report. */
static __always_inline void add_tally_to_sums(const struct wait_thread *thread)
{
	add_time_to_sum(thread, SUM_OF_RUNNING, thread->tally.on_cpu);
	add_time_to_sum(thread, SUM_OF_CPU_WAIT, thread->tally.cpu_wait);
	add_time_to_sum(thread, SUM_OF_THROTTLED, thread->tally.throttled);
	add_time_to_sum(thread, SUM_OF_BRIEF, thread->tally.brief);
	add_time_to_sum(thread, SUM_OF_UNEXPLAINED, thread->tally.unexplained);
	add_time_to_sum(thread, SUM_OF_LONGEST, thread->tally.longest);
#pragma unroll
	for (int index = 0; index < WAIT_CLASS_COUNT; index++)
		add_time_to_sum(thread, SUM_OF_CLASS + index, thread->tally.cpu_waits[index]);
}
