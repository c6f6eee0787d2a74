/*
 * What /proc says of tasks. Reading it can block on a task's locks. `root` is PROCFS_ROOT outside
 * tests. A visitor returns 0 to go on, or -1 with `error` set.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include <hindcast/record.h>

#include "base/clock.h"
#include "base/error.h"

#define PROCFS_ROOT "/proc"

/* The unit of a task's start time. */
#define PROCFS_TICK (10 * MILLISECOND)

/* With its NUL. */
enum {
	TASK_NAME_SIZE = 16
};

struct procfs_task {
	pid_t pid;
	pid_t tid;
	pid_t ppid;
	bool exited;
	char name[TASK_NAME_SIZE];
	uint64_t start; /* monotonic, rounded down to a tick */
	uint64_t seen;  /* when this was read */
};

typedef int procfs_task_visitor(const struct procfs_task *task, void *context,
				struct hc_error *error);

/* Visits a process's threads, leader first; none if it has gone. */
int procfs_walk_threads(const char *root, pid_t pid, procfs_task_visitor *visit, void *context,
			struct hc_error *error);

/* Visits every thread of every process. */
int procfs_walk_tasks(const char *root, procfs_task_visitor *visit, void *context,
		      struct hc_error *error);

/* The text of a thread's `maps`, for procfs_next_any_mapping(). */
struct buffer;
int procfs_read_maps(const char *root, pid_t tid, struct buffer *text, struct hc_error *error);

/* Takes the next mapping off `text`, which it changes and `mapping` points into. */
bool procfs_next_any_mapping(char **text, struct hc_mmap *mapping);

/* A thread's cgroups. Each is "" if the thread is in no such hierarchy. */
struct procfs_cgroups {
	char perf_event[PATH_MAX]; /* version 1 */
	char unified[PATH_MAX];
};

int procfs_read_cgroups(const char *root, pid_t tid, struct procfs_cgroups *cgroups,
			struct hc_error *error);

/* What a thread's process takes its own pid to be, and as whom the thread makes files. */
struct procfs_ids {
	pid_t inner_pid; /* in its own pid namespace */
	uid_t user;
};

int procfs_read_ids(const char *root, pid_t tid, struct procfs_ids *ids, struct hc_error *error);

/* Whether our pids are the ones that BPF sees. */
bool procfs_has_host_pids(void);

/* A number under /proc/sys/kernel, or `otherwise`. */
long procfs_kernel_setting(const char *name, long otherwise);

/* Whether a list such as "rw,cpu,perf_event" has `item`. */
bool comma_list_has(const char *list, const char *item);
