/*
 * Charges each CPU's counters to the cgroup that has been running there. A switch within a cgroup
 * costs a comparison; one between cgroups reads each counter once, however deep they are.
 *
 * All three programs run with their CPU to themselves, so its state needs no lock.
 */
#include "bpf/kernel_types.bpf.h"
#include "collect/counters/counters_abi.h"

enum {
	SHARE_BITS = 16
};

struct owner {
	struct charge_key key;
	const struct cgroup *cgroup;
};

/* Where an interval's counts go. Normally there is no `late`. */
struct split {
	struct counts *early;
	struct counts *late;
	__u64 late_share;
};

struct cpu_state {
	struct owner owner; /* its cgroup is 0 at first */
	__u64 task;         /* the address of the last that was seen to come on */
	__u64 settled_ns;
	struct {
		__u64 value;
		__u64 enabled_ns;
		__u64 missed_ns;
	} last[MOST_COUNTERS];
};

const volatile __u32 counter_count;
const volatile __u8 ways[MOST_COUNTERS];
const volatile bool on_version_1;
const volatile bool by_task;

const struct charge no_charge;
/* By generation: what found no room in the map, and how often. */
struct counts spilled[2];
__u64 spills[2];

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, __u32); /* cpu * counter_count + counter */
	__type(value, __u32);
} counters SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu_state);
} states SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MOST_CHARGES);
	__type(key, struct charge_key);
	__type(value, struct charge);
} charges SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MOST_WATCHED_TASKS);
	__type(key, __s32);
	__type(value, __u8);
} watched SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} wakeups SEC(".maps");

static __always_inline struct cpu_state *own_state(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&states, &zero);
}

static __always_inline const struct cgroup *cgroup_of(const struct task_struct *task)
{
	const struct css_set *set = BPF_CORE_READ(task, cgroups);
	const struct cgroup_subsys_state *state = 0;

	if (!on_version_1)
		return BPF_CORE_READ(set, dfl_cgrp);
	bpf_probe_read_kernel(&state, sizeof(state),
			      (const char *)set + bpf_core_field_offset(set->subsys) +
				      sizeof(state) * bpf_core_enum_value(enum cgroup_subsys_id,
									  perf_event_cgrp_id));
	return BPF_CORE_READ(state, cgroup);
}

static __always_inline __s32 pid_if_watched(__s32 pid)
{
	return by_task && bpf_map_lookup_elem(&watched, &pid) ? pid : 0;
}

static __always_inline struct counts *counts_of(const struct owner *owner)
{
	struct charge *charge = bpf_map_lookup_elem(&charges, &owner->key);
	const struct cgroup *cgroup = owner->cgroup;
	__u32 generation = owner->key.generation & 1;

	if (charge)
		return &charge->counts;
	bpf_map_update_elem(&charges, &owner->key, &no_charge, BPF_NOEXIST);
	charge = bpf_map_lookup_elem(&charges, &owner->key);
	if (!charge) {
		__sync_fetch_and_add(&spills[generation], 1);
		return &spilled[generation];
	}
	for (int level = 0; level < KNOWN_ANCESTORS; level++) {
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
		charge->ancestors[level] = BPF_CORE_READ(cgroup, kn, id);
	}
	return &charge->counts;
}

static __always_inline void add(const struct split *split, __u32 offset, __u64 *last, __u64 now)
{
	__u64 gained = now - *last;

	*last = now;
	if ((__s64)gained <= 0)
		return;
	if (split->late) {
		__u64 part = gained * split->late_share >> SHARE_BITS;

		__sync_fetch_and_add((__u64 *)((char *)split->late + offset), part);
		gained -= part;
	}
	__sync_fetch_and_add((__u64 *)((char *)split->early + offset), gained);
}

#define AT(field) __builtin_offsetof(struct counts, field)

/* Charges what has been counted since the last call. */
static __always_inline void settle(struct cpu_state *state, const struct split *split, __u64 now_ns)
{
	__u32 first = bpf_get_smp_processor_id() * counter_count;

	state->settled_ns = now_ns;
	for (__u32 index = 0; index < MOST_COUNTERS && index < counter_count; index++) {
		struct bpf_perf_event_value now = { .counter = now_ns };

		if (ways[index] == COUNTER_PLAIN) {
			now.counter = bpf_perf_event_read(&counters, first + index);
			if ((__s64)now.counter < 0)
				continue;
		} else if (ways[index] == COUNTER_TIMED) {
			if (bpf_perf_event_read_value(&counters, first + index, &now, sizeof(now)))
				continue;
			add(split, AT(missed_ns[index]), &state->last[index].missed_ns,
			    now.enabled - now.running);
			add(split, AT(enabled_ns[index]), &state->last[index].enabled_ns,
			    now.enabled);
		}
		add(split, AT(values[index]), &state->last[index].value, now.counter);
	}
}

static __always_inline struct owner owner_of(const struct cpu_state *state,
					     const struct task_struct *task)
{
	const struct cgroup *cgroup = cgroup_of(task);

	return (struct owner){ { BPF_CORE_READ(cgroup, kn, id),
				 pid_if_watched(BPF_CORE_READ(task, tgid)),
				 state->owner.key.generation },
			       cgroup };
}

/*
 * Some kernels leave out the tracepoint at some switches. A task that came on unseen gets the part
 * of the interval for which the scheduler says that it has been running.
 */
static __always_inline void share_with(const struct cpu_state *state,
				       const struct task_struct *task, __u64 now_ns,
				       struct split *split)
{
	struct owner owner = owner_of(state, task);
	__u64 interval_ns = now_ns - state->settled_ns;
	__u64 running_ns = BPF_CORE_READ(task, se.sum_exec_runtime) -
			   BPF_CORE_READ(task, se.prev_sum_exec_runtime);
	bool is_idle = BPF_CORE_READ(task, pid) == 0;

	split->late = counts_of(&owner);
	split->late_share = is_idle || running_ns >= interval_ns
				    ? 1 << SHARE_BITS
				    : (running_ns << SHARE_BITS) / interval_ns;
}

/* The first call charges cgroup 0, which the reader passes over. */
static __always_inline void change_owner(struct cpu_state *state, const struct task_struct *running,
					 const struct owner *next)
{
	struct split split = { .early = counts_of(&state->owner) };
	__u64 now_ns = bpf_ktime_get_ns();

	if (state->task != (__u64)running && state->settled_ns)
		share_with(state, running, now_ns, &split);
	settle(state, &split, now_ns);
	state->owner = *next;
}

static __always_inline void hand_to_current(struct cpu_state *state)
{
	const struct task_struct *task = (const void *)bpf_get_current_task();
	struct owner owner = owner_of(state, task);

	change_owner(state, task, &owner);
	state->task = (__u64)task;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct *previous, struct task_struct *next)
{
	struct cpu_state *state = own_state();
	struct owner owner;

	if (!state)
		return 0;
	if (on_version_1) {
		owner = owner_of(state, next);
	} else {
		owner.cgroup = next->cgroups->dfl_cgrp;
		owner.key = (struct charge_key){ owner.cgroup->kn->id, pid_if_watched(next->tgid),
						 state->owner.key.generation };
	}
	if (state->owner.key.cgroup != owner.key.cgroup || state->owner.key.pid != owner.key.pid ||
	    state->task != (__u64)previous)
		change_owner(state, previous, &owner);
	state->task = (__u64)next;
	return 0;
}

/* A task that is moved while it runs may not switch for seconds. */
SEC("raw_tp/cgroup_attach_task")
int BPF_PROG(on_move, void *destination, const char *path, struct task_struct *task)
{
	struct cpu_state *state = own_state();
	char nothing = 0;

	if ((__u64)task != bpf_get_current_task())
		bpf_ringbuf_output(&wakeups, &nothing, sizeof(nothing), 0);
	else if (state)
		hand_to_current(state);
	return 0;
}

/* The reader runs this on each CPU. */
SEC("raw_tp")
int BPF_PROG(flush, __u32 generation)
{
	struct cpu_state *state = own_state();

	if (state) {
		hand_to_current(state);
		state->owner.key.generation = generation;
	}
	return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
