/*
 * Charges each CPU's counters to the cgroup that has been running there. A switch within a cgroup
 * costs a comparison; one between cgroups reads each counter once, however deep they are.
 *
 * All three programs run with their CPU to themselves, so its state needs no lock.
 */
#include "monitor/counters_abi.h"
#include "monitor/waits_kernel.bpf.h"

struct cpu_state {
	struct charge_key key; /* of what is running; its cgroup is 0 at first */
	const struct cgroup *cgroup;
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
} bell SEC(".maps");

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

static __always_inline struct counts *open_charge(const struct cpu_state *state)
{
	bpf_map_update_elem(&charges, &state->key, &no_charge, BPF_NOEXIST);

	struct charge *charge = bpf_map_lookup_elem(&charges, &state->key);
	const struct cgroup *cgroup = state->cgroup;
	__u32 generation = state->key.generation & 1;

	if (!charge) {
		__sync_fetch_and_add(&spills[generation], 1);
		return &spilled[generation];
	}
	for (int level = 0; level < KNOWN_ANCESTORS && cgroup; level++) {
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
		charge->ancestors[level] = BPF_CORE_READ(cgroup, kn, id);
	}
	return &charge->counts;
}

static __always_inline void add(__u64 *sum, __u64 *last, __u64 now)
{
	if (now > *last)
		__sync_fetch_and_add(sum, now - *last);
	*last = now;
}

/* Charges what has been counted since the last call. The first one is charged to cgroup 0. */
static __always_inline void settle(struct cpu_state *state)
{
	struct charge *charge = bpf_map_lookup_elem(&charges, &state->key);
	struct counts *counts = charge ? &charge->counts : open_charge(state);
	__u32 first = bpf_get_smp_processor_id() * counter_count;
	bool timed = false;

	for (__u32 index = 0; index < MOST_COUNTERS && index < counter_count; index++) {
		struct bpf_perf_event_value now;

		if (ways[index] != COUNTER_TIMED) {
			__s64 value = ways[index] == COUNTER_CLOCK
					      ? bpf_ktime_get_ns()
					      : bpf_perf_event_read(&counters, first + index);

			if (value >= 0)
				add(&counts->values[index], &state->last[index].value, value);
			continue;
		}
		if (bpf_perf_event_read_value(&counters, first + index, &now, sizeof(now)) != 0)
			continue;
		add(&counts->values[index], &state->last[index].value, now.counter);
		add(&counts->missed_ns[index], &state->last[index].missed_ns,
		    now.enabled - now.running);
		if (!timed)
			add(&counts->elapsed_ns, &state->last[index].enabled_ns, now.enabled);
		timed = true;
	}
}

static __always_inline void hand_over(struct cpu_state *state, const struct cgroup *cgroup,
				      __u64 id, __s32 pid)
{
	settle(state);
	state->cgroup = cgroup;
	state->key.cgroup = id;
	state->key.pid = pid;
}

static __always_inline void hand_to_current(struct cpu_state *state)
{
	const struct task_struct *task = (const void *)bpf_get_current_task();
	const struct cgroup *cgroup = cgroup_of(task);

	hand_over(state, cgroup, BPF_CORE_READ(cgroup, kn, id),
		  pid_if_watched(BPF_CORE_READ(task, tgid)));
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct *previous, struct task_struct *next)
{
	struct cpu_state *state = own_state();
	const struct cgroup *cgroup;
	__u64 id;

	if (on_version_1) {
		cgroup = cgroup_of(next);
		id = BPF_CORE_READ(cgroup, kn, id);
	} else {
		cgroup = next->cgroups->dfl_cgrp;
		id = cgroup->kn->id;
	}

	__s32 pid = pid_if_watched(next->tgid);

	if (state && (state->key.cgroup != id || state->key.pid != pid))
		hand_over(state, cgroup, id, pid);
	return 0;
}

/* A task that is moved while it runs may not switch for seconds. */
SEC("raw_tp/cgroup_attach_task")
int BPF_PROG(on_move, void *destination, const char *path, struct task_struct *task)
{
	struct cpu_state *state = own_state();
	char nothing = 0;

	if ((__u64)task != bpf_get_current_task())
		bpf_ringbuf_output(&bell, &nothing, sizeof(nothing), 0);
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
		state->key.generation = generation;
	}
	return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
