/*
 * How services share the maps. One may take another entry while it has less than some multiple of
 * what is still free. So one alone gets most of a map, several get equal parts, and room is always
 * left for one that has little. Counts may be off by a few where CPUs race.
 */
#pragma once

#include "bpf/kernel_types.bpf.h"
#include "collect/waits/waits_abi.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

enum {
	CGROUP_DEPTH_LIMIT = 32,
	ROOT_CGROUP = 1,
};

const volatile bool perf_event_on_v1;
const volatile bool layout_is_split;
const volatile __u32 room[WAIT_ROOM_COUNT];

/* The reader's. The lowest bit of `period` says which map takes the sums. */
volatile __u64 period;

struct wait_usage host_usage;

/* The reader fills this in: the service of each cgroup that it has seen. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u64);
	__type(value, __u64);
} services SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u64);
	__type(value, struct wait_usage);
} usages SEC(".maps");

static __always_inline const struct cgroup *cgroup_of(const struct task_struct *task)
{
	if (!perf_event_on_v1)
		return task->cgroups->dfl_cgrp;
	return task->cgroups->subsys[bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id)]
		->cgroup;
}

/* A cgroup that the reader has yet to see counts with the nearest above it that it has. */
static __noinline __u64 service_of(const struct task_struct *task)
{
	const struct cgroup *cgroup = cgroup_of(task);
	__u64 hierarchy = 0;

	if (layout_is_split && cgroup->kn->id == ROOT_CGROUP) {
		cgroup = task->cgroups->dfl_cgrp;
		hierarchy = WAIT_KEY_UNIFIED;
	}

	__u64 own = cgroup->kn->id | hierarchy;

	for (int depth = 0; depth < CGROUP_DEPTH_LIMIT && cgroup->self.parent; depth++) {
		__u64 key = cgroup->kn->id | hierarchy;
		const __u64 *service = bpf_map_lookup_elem(&services, &key);

		if (service)
			return *service;
		cgroup = cgroup->self.parent->cgroup;
	}
	return own;
}

static __noinline struct wait_usage *usage_of(__u64 service)
{
	static const struct wait_usage none;
	struct wait_usage *usage = bpf_map_lookup_elem(&usages, &service);

	if (usage)
		return usage;
	bpf_map_update_elem(&usages, &service, &none, BPF_NOEXIST);
	return bpf_map_lookup_elem(&usages, &service);
}

static __always_inline void renew(struct wait_usage *usage)
{
	if (usage->period == period)
		return;
	usage->period = period;
	__builtin_memset(usage->taken, 0, sizeof(usage->taken));
}

/*
 * Takes one of the entries that a period has room for. A service gets `most` of them while half are
 * free, and fewer as they run out.
 */
static __always_inline bool take_room(struct wait_usage *usage, enum wait_room which, __u32 most)
{
	renew(usage);
	renew(&host_usage);

	__u64 free = room[which] - MIN(host_usage.taken[which], room[which]);

	if ((__u64)usage->taken[which] * room[which] >= most * MIN(2 * free, room[which]))
		return false;
	__sync_fetch_and_add(&usage->taken[which], 1);
	__sync_fetch_and_add(&host_usage.taken[which], 1);
	return true;
}

static __always_inline void add_overflow(struct wait_usage *usage, enum wait_overflow which,
					 __u64 amount)
{
	if (usage)
		__sync_fetch_and_add(&usage->overflows[which], amount);
	__sync_fetch_and_add(&host_usage.overflows[which], amount);
}
