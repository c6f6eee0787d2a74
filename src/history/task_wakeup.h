/*
 * Wakes a sleeping reader as soon as any task on the host forks, exits or maps code, or a cgroup
 * is made. Each CPU has a ring of one page for such records, and the kernel wakes us for every one.
 * Nobody reads them. A flood fills the page, and so costs no more interrupts until it is emptied.
 */
#pragma once

#include "capture/cpu_watch.h"
#include "capture/stream.h"

/* All zeroes to begin with. */
struct task_wakeup {
	struct hc_events *events;
	descriptor_list descriptors; /* to poll; its user may append others */
	size_t own_descriptors;
	uint64_t next_emptying;
	unsigned floods; /* how many emptyings running have found a page half full */
	bool has_records;
};

int task_wakeup_open(struct task_wakeup *wakeup, struct hc_error *error);
void task_wakeup_close(struct task_wakeup *wakeup);

/* Extends it to the CPUs that have come online, as far as that can be done. */
void task_wakeup_follow_cpus(struct task_wakeup *wakeup, const struct cpu_watch *cpus);

/* Whether no record has come since the last call, and there is room for one. */
bool task_wakeup_is_quiet(struct task_wakeup *wakeup, uint64_t now);
