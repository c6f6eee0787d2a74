/*
 * Adds up how each thread in a scope spends its time. The hooks are host-wide, since the CPU's
 * holder and the waker are often outside it.
 *
 * A switch between short waits costs a reading of the clock and a lookup for each of the two
 * threads. Stacks, sums and reports are all kept off that path. Only the switch changes a thread's
 * state, under its run queue's lock; a wake-up, which can overtake it, merely leaves a note.
 */
#include "monitor/waits_stacks.bpf.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

enum {
	CGROUP_DEPTH_LIMIT = 32,
	ROOT_CGROUP = 1,
	/*
	 * A stack is taken before it is known whether the wait will be long. Each short wait costs
	 * a thread one credit, and each long one earns it some.
	 */
	CREDIT_AT_FIRST = 32,
	CREDIT_EARNED = 4,
	CREDIT_LIMIT = 128,
	/* In shorter runs, the scheduler's clock differs from ours by more than is stolen. */
	LONG_RUN_NS = 500000,
	SHARE_BITS = 16,
};

/* The survey can be interrupted by the hooks, which cannot interrupt each other. */
enum workspace_user {
	FOR_HOOKS,
	FOR_SURVEY,
	WORKSPACE_COUNT
};

struct workspace {
	struct wait_addresses stack;
	struct wait_thread thread;
	__u64 address;
};

/* The last time that a run queue was throttled. */
struct throttle {
	__u64 mark;
	__u64 since;
	__u64 until;
};

const volatile __u64 threshold;
const volatile bool perf_event_on_v1;
const volatile bool survey_may_sleep;

/* The reader's. The lowest bit of `period` says which map takes the sums. */
volatile __u64 period;
volatile __u64 anchor;
volatile bool survey_lists_all;

__u64 overflows[OVERFLOW_COUNT];
__u64 strays; /* how often threads have come into the scope unseen */

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, WAIT_THREAD_LIMIT);
	__type(key, __u64); /* the task's address, since an exec can change its id */
	__type(value, struct wait_thread);
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct wait_sum_key);
	__type(value, struct wait_sum);
} even_sums SEC(".maps"), odd_sums SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct wait_log);
} logs SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u64);
	__type(value, struct throttle);
} throttles SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, WORKSPACE_COUNT);
	__type(key, __u32);
	__type(value, struct workspace);
} workspaces SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} reports SEC(".maps");

static __always_inline struct workspace *workspace_for(__u32 user)
{
	return bpf_map_lookup_elem(&workspaces, &user);
}

static __always_inline struct wait_thread *find(const struct task_struct *task)
{
	return bpf_map_lookup_elem(&threads, &task);
}

static __always_inline const struct cgroup *cgroup_of(const struct task_struct *task)
{
	if (!perf_event_on_v1)
		return task->cgroups->dfl_cgrp;
	return task->cgroups->subsys[bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id)]
		->cgroup;
}

static __noinline bool in_scope(const struct task_struct *task)
{
	const struct cgroup *cgroup = cgroup_of(task);
	__u64 wanted = anchor;

	if (wanted == ROOT_CGROUP)
		return true;
	for (int depth = 0; depth < CGROUP_DEPTH_LIMIT; depth++) {
		if (cgroup->kn->id == wanted)
			return true;
		if (!cgroup->self.parent)
			break;
		cgroup = cgroup->self.parent->cgroup;
	}
	return false;
}

static __always_inline void name(struct wait_party *party, const struct task_struct *task)
{
	const __u64 *comm = (const __u64 *)task->comm;

	party->comm_words[0] = comm[0];
	party->comm_words[1] = comm[1];
}

static __always_inline void describe(struct wait_party *party, const struct task_struct *task)
{
	party->unified = task->cgroups->dfl_cgrp->kn->id;
	party->cgroup = perf_event_on_v1 ? cgroup_of(task)->kn->id : party->unified;
	party->pid = task->tgid;
	party->interrupt = 0;
	name(party, task);
}

static __noinline int report(const struct task_struct *task, const struct wait_thread *thread,
			     __u64 current_period, enum wait_news news)
{
	struct wait_report *record = bpf_ringbuf_reserve(&reports, sizeof(*record), 0);

	if (!record) {
		__sync_fetch_and_add(&overflows[OVERFLOW_REPORTS], 1);
		return 0;
	}
	record->task = (__u64)task;
	record->period = current_period;
	record->news = news;
	bpf_probe_read_kernel(&record->thread, sizeof(*thread), thread);
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return 0;
}

/* Begins to follow a task from now. False if another CPU was quicker, or there is no room. */
static __noinline bool begin(const struct task_struct *task, enum wait_state state, __u32 user)
{
	struct workspace *workspace = workspace_for(user);

	if (!workspace)
		return false;

	struct wait_thread *thread = &workspace->thread;

	__builtin_memset(thread, 0, sizeof(*thread));
	thread->period = period;
	thread->since = bpf_ktime_get_ns();
	thread->state = state;
	thread->flags = CHUNK_WAIT_ROUGH_START |
			(BPF_CORE_READ_BITFIELD(task, in_iowait) ? CHUNK_WAIT_IO : 0);
	thread->credit = CREDIT_AT_FIRST;
	thread->tid = task->pid;
	thread->cpu = task->wake_cpu;
	thread->cgroups = (__u64)task->cgroups;
	thread->runtime = task->se.sum_exec_runtime;
	describe(&thread->self, task);
	if (bpf_map_update_elem(&threads, &task, thread, BPF_NOEXIST) == 0)
		return true;
	if (!find(task))
		__sync_fetch_and_add(&overflows[OVERFLOW_THREADS], 1);
	return false;
}

/* For the hooks. NULL if the task is not to be followed. */
static __noinline struct wait_thread *adopt(const struct task_struct *task, enum wait_state state)
{
	if (!in_scope(task) || !begin(task, state, FOR_HOOKS))
		return NULL;

	struct wait_thread *thread = find(task);

	if (thread)
		report(task, thread, thread->period, NEWS_BEGUN);
	return thread;
}

static __always_inline void end(const struct task_struct *task, const struct wait_thread *thread)
{
	report(task, thread, thread->period, NEWS_ENDED);
	bpf_map_delete_elem(&threads, &task);
}

static __always_inline enum wait_state state_now(const struct task_struct *task)
{
	/* Its size differs between versions. */
	if (BPF_CORE_READ_BITFIELD(task, on_cpu))
		return THREAD_RUNNING;
	return is_runnable(state_of(task)) ? THREAD_RUNNABLE : THREAD_BLOCKED;
}

/* The reader accounts for whatever state the thread was in when its last period ended. */
static __always_inline void turn_page(const struct task_struct *task, struct wait_thread *thread)
{
	__u64 current_period = period;

	if (thread->period == current_period)
		return;
	report(task, thread, current_period, NEWS_TURNED);
	__builtin_memset(&thread->tally, 0, sizeof(thread->tally));
	thread->period = current_period;
	thread->credit = MAX(thread->credit, CREDIT_AT_FIRST);
}

/* The part of a stretch that lies in the thread's period. */
static __always_inline __u64 in_period(const struct wait_thread *thread, __u64 since, __u64 until)
{
	since = MAX(since, thread->period);
	return until > since ? until - since : 0;
}

static __noinline bool add_to_sum(__u64 in, const struct wait_sum_key *key, __u64 start,
				  __u64 length)
{
	void *sums = in & 1 ? (void *)&odd_sums : (void *)&even_sums;
	struct wait_sum *sum = bpf_map_lookup_elem(sums, key);

	if (!sum) {
		struct wait_sum first = { length, 1, length, start };

		if (bpf_map_update_elem(sums, key, &first, BPF_NOEXIST) == 0)
			return true;
		__sync_fetch_and_add(&overflows[OVERFLOW_SUMS], 1);
		return false;
	}
	/* The key has the thread in it, so no other CPU is here. */
	sum->total += length;
	sum->count++;
	if (length > sum->longest) {
		sum->longest = length;
		sum->longest_start = start;
	}
	return true;
}

/*
 * Shares out the thread's unblamed waits among those who had the CPU in its latest. A long wait is
 * thus blamed exactly, and short ones by a sample that favours each in proportion to its length.
 */
static __noinline int blame(struct wait_thread *thread, __u64 since, __u64 until)
{
	struct wait_sum_key key = { .self = thread->self, .tid = thread->tid, .is_rival = true };
	__u64 amount = thread->tally.unblamed;
	__u32 cpu = thread->cpu;

	if (thread->migrated > since + (until - since) / 2 && thread->migrated <= until) {
		cpu = (__u32)thread->migrated_from;
		until = thread->migrated;
	}

	const struct wait_log *log = bpf_map_lookup_elem(&logs, &cpu);

	if (!log)
		return 0;

	__u64 count = log->count;

	since = MAX(since, log->turns[count % WAIT_LOG_LENGTH].start);
	if (until <= since)
		return 0;
	thread->tally.unblamed = 0;

	__u64 length = until - since;

	for (int back = 1; back <= WAIT_LOG_LENGTH && until > since; back++) {
		const struct wait_turn *turn = &log->turns[(count - back) % WAIT_LOG_LENGTH];
		__u64 start = MAX(turn->start, since);

		if (start >= until)
			continue;
		key.other = turn->holder;
		add_to_sum(thread->period, &key, start,
			   amount * (((until - start) << SHARE_BITS) / length) >> SHARE_BITS);
		until = start;
	}
	return 0;
}

/* How much of a wait that ends now the task's queue was throttled for. */
static __noinline __u64 throttled_part(const struct task_struct *task,
				       const struct wait_thread *thread, __u64 ready, __u64 now)
{
	const struct cfs_rq *queue = task->se.cfs_rq;
	struct throttle fresh = { .mark = time_throttled(queue) };
	struct throttle *last = bpf_map_lookup_elem(&throttles, &queue);

	/* The first task to run afterwards tells when the throttling ended. */
	if (!last || last->mark != fresh.mark) {
		__u64 length = fresh.mark - (last && last->mark < fresh.mark ? last->mark : 0);

		fresh.since = now - MIN(length, now);
		fresh.until = now;
		bpf_map_update_elem(&throttles, &queue, &fresh, BPF_ANY);
	} else {
		fresh = *last;
	}
	if (thread->state == THREAD_RUNNABLE && thread->queue == (__u64)queue)
		return MIN(fresh.mark - thread->queue_mark, now - ready);
	ready = MAX(ready, fresh.since);
	return fresh.until > ready ? fresh.until - ready : 0;
}

static __always_inline void count_cpu_wait(struct wait_tally *tally, __u64 length)
{
	static const __u32 bounds_us[] = { WAIT_CLASS_BOUNDS_US };
	int class = 0;

#pragma unroll
	for (; class < WAIT_CLASS_COUNT - 1; class ++)
		if (length < bounds_us[class] * 1000ULL)
			break;
	tally->cpu_waits[class]++;
}

static __noinline int end_cpu_wait(const struct task_struct *task, struct wait_thread *thread,
				   __u64 ready, __u64 now)
{
	struct wait_tally *tally = &thread->tally;
	__u64 throttled = 0;

	if (has_quotas()) {
		__u64 mark = time_throttled(task->se.cfs_rq);

		if (mark && mark != thread->queue_mark)
			throttled = throttled_part(task, thread, ready, now);
	}

	/* Throttling is taken to come first: when it ends, the threads queue for the CPU. */
	__u64 queued = ready + throttled;
	__u64 waited = in_period(thread, queued, now);

	tally->throttled += in_period(thread, ready, queued);
	tally->cpu_wait += waited;
	tally->unblamed += waited;
	if (now - ready >= threshold && now - ready > tally->longest) {
		tally->longest = now - ready;
		tally->longest_start = ready;
		tally->longest_flags = throttled > now - queued ? CHUNK_WAIT_THROTTLED : 0;
	}
	if (queued < now)
		count_cpu_wait(tally, now - queued);
	return 0;
}

static __noinline int end_long_block(struct wait_thread *thread, __u64 length)
{
	struct wait_sum_key key = { thread->self, thread->waker, thread->stack,
				    thread->tid,  thread->flags, false };

	if (!add_to_sum(thread->period, &key, thread->since, length))
		thread->tally.brief += length;
	return 0;
}

/* Returns when the thread became runnable. */
static __always_inline __u64 end_block(struct wait_thread *thread, __u64 now)
{
	__u64 ready = MIN(MAX(thread->woken, thread->since), now);
	__u64 length = ready - thread->since;

	if (length >= threshold)
		thread->credit = MIN(thread->credit + CREDIT_EARNED, CREDIT_LIMIT);
	else if (thread->credit)
		thread->credit--;
	/* One that began in an earlier period is the reader's to account for. */
	if (thread->since < thread->period)
		return ready;
	if (length >= threshold)
		end_long_block(thread, length);
	else
		thread->tally.brief += length;
	return ready;
}

static __always_inline void switch_in(const struct task_struct *task, __u64 now, __u32 cpu)
{
	struct wait_thread *thread = find(task);

	if (!thread) {
		adopt(task, THREAD_RUNNING);
		return;
	}
	turn_page(task, thread);
	thread->cpu = cpu;
	if (thread->state != THREAD_RUNNING && thread->since <= now) {
		__u64 ready =
			thread->state == THREAD_BLOCKED ? end_block(thread, now) : thread->since;

		end_cpu_wait(task, thread, ready, now);
		if (thread->tally.unblamed >= WAIT_BLAME_GRAIN_NS)
			blame(thread, MAX(ready, thread->period), now);
	}
	thread->state = THREAD_RUNNING;
	thread->since = now;
	thread->runtime = task->se.sum_exec_runtime;
}

/* What a hypervisor took is left out, as the scheduler leaves it out. */
static __always_inline void end_run(const struct task_struct *task, struct wait_thread *thread,
				    __u64 now)
{
	__u64 counted = task->se.sum_exec_runtime - thread->runtime;
	__u64 length = in_period(thread, thread->since, now);

	if (length > LONG_RUN_NS && now - thread->since > counted)
		length -= MIN(now - thread->since - counted, length);
	if (thread->state == THREAD_RUNNING)
		thread->tally.on_cpu += length;
	thread->tid = task->pid;
	name(&thread->self, task);
}

static __noinline int note_stack(void *context, struct task_struct *task,
				 struct wait_thread *thread)
{
	struct workspace *workspace = workspace_for(FOR_HOOKS);

	if (workspace)
		thread->stack = take_own_stack(context, task, &workspace->stack);
	return 0;
}

static __always_inline void switch_out(void *context, struct task_struct *task, bool preempted,
				       __u64 now)
{
	struct wait_thread *thread = find(task);
	__u32 state = state_of(task);
	bool dead = !preempted && state & TASK_DEAD;

	if (thread) {
		turn_page(task, thread);
		end_run(task, thread, now);
		if (dead || thread->cgroups != (__u64)task->cgroups) {
			end(task, thread);
			thread = NULL;
		}
	}
	if (!thread && (dead || !(thread = adopt(task, THREAD_RUNNING))))
		return;
	thread->since = now;
	thread->stack = 0;
	if (has_quotas()) {
		thread->queue = (__u64)task->se.cfs_rq;
		thread->queue_mark = time_throttled(task->se.cfs_rq);
		thread->throttled = is_throttled(task);
	}
	if (preempted || is_runnable(state)) {
		thread->state = THREAD_RUNNABLE;
		return;
	}
	thread->state = THREAD_BLOCKED;
	thread->flags = BPF_CORE_READ_BITFIELD(task, in_iowait) ? CHUNK_WAIT_IO : 0;
	if (thread->credit)
		note_stack(context, task, thread);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct *previous, struct task_struct *next)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct wait_log *log = bpf_map_lookup_elem(&logs, &cpu);
	__u64 now = bpf_ktime_get_ns();

	if (!log)
		return 0;
	if (previous->pid)
		switch_out(ctx, previous, preempted, now);
	if (next->pid)
		switch_in(next, now, cpu);

	struct wait_turn *turn = &log->turns[log->count++ % WAIT_LOG_LENGTH];

	turn->start = now;
	describe(&turn->holder, next);
	return 0;
}

static __always_inline void note_waker(struct task_struct *task, struct wait_thread *thread)
{
	struct workspace *workspace = workspace_for(FOR_HOOKS);
	bool shares_memory = false;

	if (!workspace)
		return;
	if (can_read_registers()) {
		struct task_struct *current = bpf_get_current_task_btf();

		/* The verifier allows arithmetic on an address once it has been through a map. */
		*(volatile __u64 *)&workspace->address = (__u64)&shares_memory;
		if (serves_interrupt(current, *(volatile __u64 *)&workspace->address))
			thread->waker = (struct wait_party){ .interrupt = true };
		else
			describe(&thread->waker, current);
		shares_memory = current->mm == task->mm;
	}
	if (!thread->stack)
		thread->stack =
			take_sleeper_stack(task, REACH_SHARED, shares_memory, &workspace->stack);
}

SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *task)
{
	struct wait_thread *thread = find(task);

	if (!thread)
		return 0;

	__u64 now = bpf_ktime_get_ns();
	__u64 since = thread->since;
	bool blocked = thread->state == THREAD_BLOCKED && since <= now;

	if (blocked && now - since >= threshold)
		note_waker(task, thread);
	thread->throttled = is_throttled(task);
	thread->woken = now;
	if (blocked && since < period)
		report(task, thread, period, NEWS_WOKEN);
	return 0;
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(on_birth, struct task_struct *task)
{
	adopt(task, THREAD_RUNNABLE);
	return 0;
}

SEC("tp_btf/sched_migrate_task")
int BPF_PROG(on_migration, struct task_struct *task, int cpu)
{
	struct wait_thread *thread = find(task);

	if (!thread)
		return 0;
	/* One that is waking has not queued anywhere yet. */
	if (state_of(task) != TASK_WAKING) {
		thread->migrated = bpf_ktime_get_ns();
		thread->migrated_from = thread->cpu;
	}
	thread->cpu = cpu;
	return 0;
}

/* A task that has a CPU to itself may not be switched for seconds after it has moved. */
SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(on_move, struct cgroup *to, const char *path, struct task_struct *task)
{
	struct wait_thread *thread = find(task);

	if (thread) {
		if ((__u64)task != bpf_get_current_task())
			return 0;
		turn_page(task, thread);
		thread->tally.on_cpu += in_period(thread, thread->since, bpf_ktime_get_ns());
		end(task, thread);
	}
	if (!(task->flags & PF_EXITING) && adopt(task, state_now(task)) &&
	    task->signal->nr_threads > 1)
		__sync_fetch_and_add(&strays, 1);
	return 0;
}

/*
 * Finds the threads that no hook has met, and the stacks that were not taken of those that are
 * still blocked. Lists the key of each thread that it changes.
 */
SEC("iter/task")
int survey(struct bpf_iter__task *context)
{
	struct workspace *workspace = workspace_for(FOR_SURVEY);
	struct task_struct *task = context->task;
	bool changed = false;

	if (!task || !workspace || task->flags & PF_EXITING)
		return 0;
	if (!find(task) && in_scope(task))
		changed = begin(task, state_now(task), FOR_SURVEY);

	struct wait_thread *thread = find(task);

	if (!thread)
		return 0;
	if (thread->state == THREAD_BLOCKED && !thread->stack) {
		__u64 since = thread->since;
		__u64 stack = take_sleeper_stack(task, REACH_SLEEPING, survey_may_sleep,
						 &workspace->stack);

		thread = find(task);
		if (thread && thread->since == since && thread->woken <= since) {
			thread->stack = stack;
			changed = true;
		}
	}
	if (changed || survey_lists_all)
		bpf_seq_write(context->meta->seq, &task, sizeof(task));
	return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
