/*
 * What /proc and the cgroup tree held at about one time. Taking a scan may block and touches no
 * table, so any thread may do it; applying it is quick.
 */
#pragma once

#include "host/cgroupfs.h"
#include "identity/cgroups.h"
#include "identity/tasks.h"

struct proc_scan_cgroup {
	uint64_t key;
	uint64_t seen;
	char *path;
};

struct proc_scan_member {
	pid_t tid;
	size_t cgroup; /* an index of `cgroups` */
};

/* A zeroed one is empty. */
struct proc_scan {
	uint64_t began;
	uint64_t ended;
	ARRAY(struct procfs_task) tasks;
	ARRAY(struct proc_scan_cgroup) cgroups;
	ARRAY(struct proc_scan_member) members;
};

/* `proc` is PROCFS_ROOT outside tests. */
int proc_scan_take(struct proc_scan *scan, const char *proc, const struct cgroup_layout *layout,
		   struct hc_error *error);

/* Apply the records up to the scan's end first, or a task that just exited ends only roughly. */
int proc_scan_apply(const struct proc_scan *scan, struct hc_tasks *tasks,
		    struct hc_cgroups *cgroups, struct hc_error *error);

void proc_scan_free(struct proc_scan *scan);
