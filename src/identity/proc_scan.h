/*
 * What /proc and the cgroup tree held at about one time. Taking a survey may block and touches no
 * table, so any thread may do it; applying it is quick.
 */
#pragma once

#include "host/cgroupfs.h"
#include "identity/cgroups.h"
#include "identity/tasks.h"

struct survey_cgroup {
	uint64_t key;
	uint64_t seen;
	char *path;
};

struct survey_member {
	pid_t tid;
	size_t cgroup; /* an index of `cgroups` */
};

/* A zeroed one is empty. */
struct survey {
	uint64_t began;
	uint64_t ended;
	ARRAY(struct procfs_task) tasks;
	ARRAY(struct survey_cgroup) cgroups;
	ARRAY(struct survey_member) members;
};

/* `proc` is PROCFS_ROOT outside tests. */
int survey_take(struct survey *survey, const char *proc, const struct cgroup_layout *layout,
		struct hc_error *error);

/* Apply the records up to the survey's end first, or a task that just exited ends only roughly. */
int survey_apply(const struct survey *survey, struct hc_tasks *tasks, struct hc_cgroups *cgroups,
		 struct hc_error *error);

void survey_free(struct survey *survey);
