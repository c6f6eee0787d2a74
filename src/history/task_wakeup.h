/*
 * Wakes a reader that dozes as soon as any task on the host forks, exits or maps code, or a cgroup
 * is made. Each CPU has a ring of one page for such records, and the kernel wakes us for every one.
 * Nobody reads them. A storm fills the page, and so costs no more interrupts until it is emptied.
 */
#pragma once

#include "capture/cpu_watch.h"
#include "capture/stream.h"

/* All zeroes to begin with. */
struct task_wakeup {
	struct hc_events *events;
	descriptor_list
		descriptors; /* to poll; its user may append others that should end a doze */
	size_t own_descriptors;
	uint64_t next_emptying;
	unsigned storms; /* how many emptyings running have found a page crowded */
	bool has_rung;
};

int task_wakeup_open(struct task_wakeup *bell, struct hc_error *error);
void task_wakeup_close(struct task_wakeup *bell);

/* Extends it to the CPUs that have come online, as far as that can be done. */
void task_wakeup_follow_cpus(struct task_wakeup *bell, const struct cpu_watch *cpus);

/* Whether it has not rung since the last call, and has the room to ring. */
bool task_wakeup_is_quiet(struct task_wakeup *bell, uint64_t now);
