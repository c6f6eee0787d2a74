/*
 * Reports a cgroup's last figures as it is removed. By then its files cannot be read, even through
 * an open descriptor, but the kernel still holds what they showed.
 */
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "collect/cgroups/removals_abi.h"

#define RELOCATED __attribute__((preserve_access_index))

enum cgroup_subsys_id {
	cpu_cgrp_id,
	cpuacct_cgrp_id,
	memory_cgrp_id,
};

enum memcg_memory_event {
	MEMCG_HIGH,
	MEMCG_MAX,
	MEMCG_OOM,
	MEMCG_OOM_KILL,
};

struct task_cputime {
	__u64 stime;
	__u64 utime;
	__u64 sum_exec_runtime;
} RELOCATED;

struct cgroup_base_stat {
	struct task_cputime cputime;
} RELOCATED;

/* What ran on one CPU, and how much of that is in the cgroup's own `bstat` so far. */
struct cgroup_rstat_base_cpu {
	struct cgroup_base_stat bstat;
	struct cgroup_base_stat last_bstat;
} RELOCATED;

struct cgroup_rstat_cpu {
	struct cgroup_base_stat bstat;
	struct cgroup_base_stat last_bstat;
} RELOCATED;

struct kernfs_node {
	__u64 id;
} RELOCATED;

struct cgroup_root {
	int hierarchy_id;
} RELOCATED;

struct cgroup {
	struct kernfs_node *kn;
	struct cgroup_root *root;
	struct cgroup_subsys_state *subsys[1];
	struct cgroup_rstat_base_cpu *rstat_base_cpu; /* from 6.16 */
	struct cgroup_rstat_cpu *rstat_cpu;
	struct cgroup_base_stat bstat;
} RELOCATED;

/* Before 5.17, `cpuusage` has user and system time apart. */
struct cpuacct_usage {
	__u64 usages[2];
} RELOCATED;

struct cpuacct {
	__u64 *cpuusage;
} RELOCATED;

struct cfs_bandwidth {
	int nr_periods;
	int nr_throttled;
	__u64 throttled_time;
} RELOCATED;

struct task_group {
	struct cfs_bandwidth cfs_bandwidth;
} RELOCATED;

typedef struct {
	__s64 counter;
} atomic_long_t;

struct page_counter {
	unsigned long watermark;
	unsigned long failcnt;
} RELOCATED;

struct mem_cgroup {
	struct page_counter memory;
	struct page_counter memsw;
	atomic_long_t memory_events[1];
	atomic_long_t memory_events_local[1];
} RELOCATED;

struct bpf_array {
	void *pptrs[1];
} RELOCATED;

const volatile __u32 cpu_count;

/* What turns a per-CPU pointer into an address. 0 for a CPU that has not been online. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, __u64);
} cpu_offsets SEC(".maps");

/* The tracepoint fires under a lock, so its runs never overlap. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct removal_record);
} drafts SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 * 1024);
} records SEC(".maps");

static __always_inline __u64 word_at(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
	return word;
}

/* The verifier allows no arithmetic on a pointer to a map, but any on a copy. */
static __always_inline __u64 address_of(const void *pointer)
{
	return word_at((__u64)&pointer);
}

/*
 * Is run once on each CPU. The kernel's own table of offsets has no symbol without
 * CONFIG_KALLSYMS_ALL, but a per-CPU map shows both a pointer and this CPU's address for it.
 */
SEC("raw_tp")
int learn_offset(void *context)
{
	__u32 cpu = bpf_get_smp_processor_id();
	__u64 pointer =
		word_at(address_of(&drafts) + bpf_core_field_offset(struct bpf_array, pptrs));
	__u64 offset = address_of(bpf_map_lookup_elem(&drafts, &(__u32){ 0 })) - pointer;

	return pointer && bpf_map_update_elem(&cpu_offsets, &cpu, &offset, BPF_ANY) == 0;
}

static __always_inline __u64 sum_over_cpus(__u64 pointer)
{
	__u64 sum = 0;

	for (__u32 cpu = 0; cpu < cpu_count; cpu++) {
		const __u64 *offset = bpf_map_lookup_elem(&cpu_offsets, &(__u32){ cpu });

		if (offset && *offset)
			sum += word_at(pointer + *offset);
	}
	return sum;
}

/* A global function, so that the verifier goes through its loops only once. */
__noinline __u64 time_so_far(__u64 flushed, __u64 on_cpu, __u64 flushed_on_cpu)
{
	__u64 total = word_at(flushed);
	__u64 own = sum_over_cpus(on_cpu);
	__u64 own_flushed = sum_over_cpus(flushed_on_cpu);

	/* A flush that overtakes these reads can only hide some of its descendants' time. */
	return own + (total > own_flushed ? total - own_flushed : 0);
}

#define TIME_SO_FAR(cgroup, per_cpu, member)                   \
	time_so_far((__u64) & (cgroup)->bstat.cputime.member,  \
		    (__u64) & (per_cpu)->bstat.cputime.member, \
		    (__u64) & (per_cpu)->last_bstat.cputime.member)

#define READ_TIMES(record, cgroup, pointer)                                          \
	({                                                                           \
		__auto_type per_cpu = BPF_CORE_READ(cgroup, pointer);                \
		(record)->usage_ns = TIME_SO_FAR(cgroup, per_cpu, sum_exec_runtime); \
		(record)->user_ticks_ns = TIME_SO_FAR(cgroup, per_cpu, utime);       \
		(record)->system_ticks_ns = TIME_SO_FAR(cgroup, per_cpu, stime);     \
		(record)->parts |= REMOVAL_CPU_USAGE | REMOVAL_CPU_TICKS;            \
	})

/* NULL unless the cgroup has that controller. */
#define STATE_OF(cgroup, id)                                                                       \
	(bpf_core_enum_value_exists(enum cgroup_subsys_id, id)                                     \
		 ? (const void *)word_at(                                                          \
			   (__u64) &                                                               \
			   (cgroup)->subsys + sizeof(void *) * bpf_core_enum_value(                \
								       enum cgroup_subsys_id, id)) \
		 : NULL)

#define EVENT_COUNT(events, event)                           \
	word_at((__u64) & (events) + sizeof(atomic_long_t) * \
					     bpf_core_enum_value(enum memcg_memory_event, event))

static __always_inline void read_cpu(struct removal_record *record, struct cgroup *cgroup)
{
	const struct cpuacct *account = STATE_OF(cgroup, cpuacct_cgrp_id);

	if (account) {
		__u64 usage = (__u64)BPF_CORE_READ(account, cpuusage);

		record->usage_ns = sum_over_cpus(usage);
		if (bpf_core_type_exists(struct cpuacct_usage))
			record->usage_ns += sum_over_cpus(usage + sizeof(__u64));
		record->parts |= REMOVAL_CPU_USAGE;
	} else if (record->on_version_1) {
		return;
	} else if (bpf_core_field_exists(cgroup->rstat_base_cpu)) {
		READ_TIMES(record, cgroup, rstat_base_cpu);
	} else if (bpf_core_field_exists(cgroup->rstat_cpu)) {
		READ_TIMES(record, cgroup, rstat_cpu);
	}
}

static __always_inline void read_throttling(struct removal_record *record, struct cgroup *cgroup)
{
	const struct task_group *group = STATE_OF(cgroup, cpu_cgrp_id);

	if (!group || !bpf_core_field_exists(group->cfs_bandwidth.throttled_time))
		return;
	record->throttled_ns = BPF_CORE_READ(group, cfs_bandwidth.throttled_time);
	record->periods = (__u32)BPF_CORE_READ(group, cfs_bandwidth.nr_periods);
	record->throttled_periods = (__u32)BPF_CORE_READ(group, cfs_bandwidth.nr_throttled);
	record->parts |= REMOVAL_THROTTLING;
}

static __always_inline void read_memory(struct removal_record *record, struct cgroup *cgroup)
{
	const struct mem_cgroup *group = STATE_OF(cgroup, memory_cgrp_id);

	if (!group)
		return;
	record->watermark_pages = BPF_CORE_READ(group, memory.watermark);
	record->oom_kills = EVENT_COUNT(group->memory_events, MEMCG_OOM_KILL);
	record->oom_events = EVENT_COUNT(group->memory_events_local, MEMCG_OOM);
	if (record->on_version_1)
		record->limit_hits =
			BPF_CORE_READ(group, memory.failcnt) + BPF_CORE_READ(group, memsw.failcnt);
	else
		record->limit_hits = EVENT_COUNT(group->memory_events_local, MEMCG_MAX) +
				     EVENT_COUNT(group->memory_events_local, MEMCG_HIGH);
	record->parts |= REMOVAL_MEMORY;
}

SEC("raw_tp/cgroup_rmdir")
int BPF_PROG(on_removal, struct cgroup *cgroup, const char *path)
{
	struct removal_record *record = bpf_map_lookup_elem(&drafts, &(__u32){ 0 });

	if (!record)
		return 0;
	record->id = BPF_CORE_READ(cgroup, kn, id);
	record->time = bpf_ktime_get_ns();
	record->on_version_1 = BPF_CORE_READ(cgroup, root, hierarchy_id) != 0;
	record->parts = 0;
	read_cpu(record, cgroup);
	read_throttling(record, cgroup);
	read_memory(record, cgroup);

	long size = bpf_probe_read_kernel_str(record->path, sizeof(record->path), path);

	/* The reader hears of the removal by inotify. */
	if (record->parts && size > 0 && size <= REMOVAL_PATH_SIZE)
		bpf_ringbuf_output(&records, record,
				   __builtin_offsetof(struct removal_record, path) + size,
				   BPF_RB_NO_WAKEUP);
	return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
