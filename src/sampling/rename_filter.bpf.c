/* Reports the names that tasks take, as perf's own records do, but only so many for each cgroup. */
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "sampling/rename_filter_abi.h"

enum {
	ROOT_CGROUP_ID = 1
};

struct task_struct {
	int pid;
	int tgid;
	unsigned in_execve : 1;
} __attribute__((preserve_access_index));

struct window {
	__u64 began;
	__u64 renames;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
} outputs SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, struct window);
} windows SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MOST_SKIPPING_THREADS);
	__type(key, __s32);
	__type(value, struct rename_record);
} skipped SEC(".maps");

__u32 has_skipped; /* the reader clears it before it empties that map */

/* The root holds all tasks where version 2 is not in use, so there each process counts apart. */
static __always_inline bool is_within_rate(const struct rename_record *record)
{
	__u64 cgroup = bpf_get_current_cgroup_id();
	__u64 key = cgroup == ROOT_CGROUP_ID ? -(__u64)record->pid : cgroup;
	struct window *window = bpf_map_lookup_elem(&windows, &key);

	if (!window)
		bpf_map_update_elem(&windows, &key, &(struct window){ record->time, 1 }, BPF_ANY);
	else if ((__s64)(record->time - window->began) >= RENAME_WINDOW_NS)
		*window = (struct window){ record->time, 1 };
	else if (window->renames < RENAMES_IN_A_WINDOW)
		window->renames++;
	else
		return false;
	return true;
}

SEC("raw_tp/task_rename")
int BPF_PROG(on_rename, struct task_struct *task, const char *name)
{
	struct rename_record record = { .time = bpf_ktime_get_ns(),
					.pid = BPF_CORE_READ(task, tgid),
					.tid = BPF_CORE_READ(task, pid),
					.count = 1 };

	bpf_probe_read_kernel_str(record.name, sizeof(record.name), name);
	if ((__u64)task == bpf_get_current_task() &&
	    BPF_CORE_READ_BITFIELD_PROBED(task, in_execve)) {
		record.kind = RENAME_EXEC;
	} else if (!is_within_rate(&record)) {
		const struct rename_record *earlier = bpf_map_lookup_elem(&skipped, &record.tid);

		/* The reader may take the entry at any time, so it is never changed in place. */
		record.count += earlier ? earlier->count : 0;
		if (earlier && bpf_map_update_elem(&skipped, &record.tid, &record, BPF_EXIST) == 0)
			return 0;
		record.count = 1;
		if (bpf_map_update_elem(&skipped, &record.tid, &record, BPF_NOEXIST) == 0)
			record.kind = RENAME_SKIPPING;
		has_skipped = true;
	}
	bpf_perf_event_output(ctx, &outputs, BPF_F_CURRENT_CPU, &record, sizeof(record));
	return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
