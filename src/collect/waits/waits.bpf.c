/*
 * Adds up how each thread in a scope spends its time. The hooks are host-wide, since the CPU's
 * holder and the waker are often outside it.
 *
 * A switch between short waits costs a reading of the clock and a lookup for each of the two
 * threads. Stacks, sums and reports are all kept off that path. Only the switch changes a thread's
 * state, under its run queue's lock; a wake-up, which can overtake it, merely leaves a note.
 */
#include "collect/waits/waits_cpu.bpf.h"
#include "host/kernel_ranges.h"

const volatile struct kernel_ranges kernel_ranges;

static __noinline int end_long_block(struct wait_thread *thread, __u64 start, __u64 length)
{
	struct wait_sum_key key = { thread->self, thread->waker, thread->stack,
				    thread->tid,  thread->flags, SUM_OF_WAITS };

	if (!add_to_sum(thread, &key, start, length))
		thread->tally.unexplained += length;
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
	/* One that began in an earlier period is the reader's to account for, if it was told. */
	if (thread->since < thread->period && !thread->is_end_unreported)
		return ready;

	__u64 part = in_period(thread, thread->since, ready);

	if (length < threshold)
		thread->tally.brief += part;
	else if (part)
		end_long_block(thread, ready - part, part);
	return ready;
}

/*
 * Some kernels skip the tracepoints in some contexts. What no hook saw is made up for from the
 * scheduler's own counts: `waited` is what those have the thread waiting since it left a CPU.
 */
static __always_inline void infer_waking(struct wait_thread *thread, __u64 arrived, __u64 waited)
{
	if (thread->state != THREAD_BLOCKED || is_woken(thread))
		return;
	thread->waker = (struct wait_identity){ 0 };
	thread->woken = MAX(arrived - MIN(waited, arrived), thread->since + 1);
}

/* The thread cannot have been waiting for the CPU for more than `most`. */
static __always_inline void arrive(const struct task_struct *task, struct wait_thread *thread,
				   __u64 now, __u64 most)
{
	follow_period(task, thread);
	if (thread->state != THREAD_RUNNING && thread->since <= now) {
		__u64 ready =
			thread->state == THREAD_BLOCKED ? end_block(thread, now) : thread->since;

		if (now - ready > most) {
			thread->tally.unexplained += in_period(thread, ready, now - most);
			ready = now - most;
		}
		end_cpu_wait(task, thread, ready, now);
		if (thread->tally.unblamed >= WAIT_BLAME_GRAIN_NS)
			blame(thread, MAX(ready, thread->period), now);
	}
	thread->state = THREAD_RUNNING;
	thread->since = now;
	thread->woken = 0;
}

static __always_inline void switch_in(const struct task_struct *task, __u64 now, __u32 cpu)
{
	struct wait_thread *thread = find(task);
	__u64 most = now;

	if (!thread) {
		if (!follow(task, THREAD_RUNNING))
			add_unfollowed(task, false, time_queued(task));
		return;
	}

	bool ran_unseen = task->se.sum_exec_runtime != thread->runtime;

	if (ran_unseen || (thread->state == THREAD_BLOCKED && !is_woken(thread))) {
		__u64 waited = time_queued(task) + time_delayed(task) - thread->delay;

		infer_waking(thread, now, waited);
		most = waited;
	}
	thread->cpu = cpu;
	arrive(task, thread, now, most);
	thread->runtime = task->se.sum_exec_runtime;
}

/* For a thread that leaves a CPU that it was not seen to get. */
static __noinline int infer_arrival(const struct task_struct *task, struct wait_thread *thread,
				    __u64 now)
{
	__u64 arrived = now - MIN(task->se.sum_exec_runtime - thread->runtime, now - thread->since);
	__u64 waited = time_delayed(task) - thread->delay;

	infer_waking(thread, arrived, waited);
	arrive(task, thread, arrived, waited);
	return 0;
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

	__u64 old_name[] = { thread->self.comm_words[0], thread->self.comm_words[1] };

	name(&thread->self, task);
	if ((old_name[0] != thread->self.comm_words[0] ||
	     old_name[1] != thread->self.comm_words[1]) &&
	    thread->renames <= MOST_RENAMES)
		thread->renames++;
}

static __noinline int note_stack(void *context, struct task_struct *task,
				 struct wait_thread *thread)
{
	struct workspace *workspace = workspace_for(FOR_HOOKS);

	if (workspace)
		thread->stack = take_own_stack(context, task, thread->service, &workspace->stack);
	return 0;
}

static __always_inline void switch_out(void *context, struct task_struct *task, bool preempted,
				       __u64 arrived, __u64 now)
{
	struct wait_thread *thread = find(task);
	__u32 state = state_of(task);
	bool dead = !preempted && state & TASK_DEAD;

	if (thread) {
		if (thread->state != THREAD_RUNNING && thread->since <= now)
			infer_arrival(task, thread, now);
		follow_period(task, thread);
		end_run(task, thread, now);
		if (dead || thread->cgroups != (__u64)task->cgroups) {
			end(task, thread);
			thread = NULL;
		}
	} else if (arrived) {
		add_unfollowed(task, true, now - arrived);
	}
	if (!thread && (dead || !(thread = follow(task, THREAD_RUNNING))))
		return;
	thread->since = now;
	thread->stack = 0;
	thread->runtime = task->se.sum_exec_runtime;
	thread->delay = time_delayed(task);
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
	thread->is_end_unreported = true;
	thread->flags = awaits_io(task) ? CHUNK_WAIT_IO : 0;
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
		switch_out(ctx, previous, preempted,
			   log->turns[(log->count - 1) % WAIT_LOG_LENGTH].start, now);
	if (next->pid)
		switch_in(next, now, cpu);
	log_turn(log, next, now);
	return 0;
}

static __always_inline bool is_within(const volatile struct code_range *range, __u64 address)
{
	return address - range->start < range->size;
}

/*
 * A packet for this host, over loopback or a veth pair, is delivered by a softirq that its sender
 * runs on the interrupt stack. Only the frames tell that from an interrupt.
 */
static __noinline bool runs_own_softirq(void *context, struct wait_addresses *stack)
{
	bpf_get_stack(context, stack->kernel, sizeof(stack->kernel), 0);
	for (int depth = 0; depth < WAIT_KERNEL_DEPTH; depth++) {
		if (is_within(&kernel_ranges.interrupt_entry, stack->kernel[depth]))
			break;
		if (is_within(&kernel_ranges.own_softirq, stack->kernel[depth]))
			return true;
	}
	return false;
}

static __always_inline void note_waker(void *context, struct task_struct *task,
				       struct wait_thread *thread)
{
	struct workspace *workspace = workspace_for(FOR_HOOKS);
	bool shares_memory = false;

	if (!workspace)
		return;
	if (can_read_registers()) {
		struct task_struct *current = bpf_get_current_task_btf();

		/* The verifier allows arithmetic on an address once it has been through a map. */
		*(volatile __u64 *)&workspace->address = (__u64)&shares_memory;
		if (serves_interrupt(current, *(volatile __u64 *)&workspace->address) &&
		    !(is_in_system_call(current) && runs_own_softirq(context, &workspace->stack)))
			thread->waker = (struct wait_identity){ .interrupt = true };
		else
			describe(&thread->waker, current);
		shares_memory = current->mm == task->mm;
	}
	if (!thread->stack)
		thread->stack = take_sleeper_stack(task, thread->service, REACH_SHARED,
						   shares_memory, &workspace->stack);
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
		note_waker(ctx, task, thread);
	thread->throttled = is_throttled(task);
	thread->woken = now;
	/* It may wait for a CPU until the period is over, and then no other report would come. */
	if (blocked && since < period)
		report(task, thread, period, REPORT_CHANGED);
	return 0;
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(on_new_task, struct task_struct *task)
{
	follow(task, THREAD_RUNNABLE);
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
		follow_period(task, thread);
		thread->tally.on_cpu += in_period(thread, thread->since, bpf_ktime_get_ns());
		end(task, thread);
	}
	if (!(task->flags & PF_EXITING) && follow(task, state_now(task)) &&
	    task->signal->nr_threads > 1)
		__sync_fetch_and_add(&unseen_moves, 1);
	return 0;
}

/*
 * Finds the threads that no hook has seen, and the stacks that were not taken of those that are
 * still blocked. Lists the key of each thread that it changes.
 */
SEC("iter/task")
int scan_tasks(struct bpf_iter__task *context)
{
	struct workspace *workspace = workspace_for(FOR_SCAN);
	struct task_struct *task = context->task;
	bool changed = false;

	if (!task || !workspace || task->flags & PF_EXITING)
		return 0;
	if (!find(task) && in_scope(task))
		changed = begin(task, state_now(task), FOR_SCAN);

	struct wait_thread *thread = find(task);

	if (!thread)
		return 0;
	if (thread->state == THREAD_BLOCKED && !thread->stack) {
		__u64 since = thread->since;
		__u64 stack = take_sleeper_stack(task, thread->service, REACH_SLEEPING,
						 scan_may_sleep, &workspace->stack);

		thread = find(task);
		if (thread && thread->since == since && thread->woken <= since) {
			thread->stack = stack;
			changed = true;
		}
	}
	if (changed || scan_lists_all)
		bpf_seq_write(context->meta->seq, &task, sizeof(task));
	return 0;
}

/* The reader runs this for a thread that seems to have had or wanted a CPU from `since` on. */
SEC("raw_tp")
int BPF_PROG(check, const struct task_struct *task, __u64 since)
{
	/* In this order, since the hook sees a switch before either of these changes. */
	__u64 runtime = BPF_CORE_READ(task, se.sum_exec_runtime);
	bool on_cpu = is_on_cpu(task);
	const struct wait_thread *thread = find(task);

	if (!thread || thread->since != since)
		return MISSED_NOTHING;
	if (thread->state == THREAD_RUNNING)
		return on_cpu ? MISSED_NOTHING : MISSED_SWITCH_OUT;
	if (thread->runtime == runtime)
		return MISSED_NOTHING;
	return on_cpu ? MISSED_SWITCH_IN : MISSED_SWITCH_OUT;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
