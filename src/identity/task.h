/* One life of a thread id: its names, its programs and its place, over time. */
#pragma once

#include <sys/queue.h>

#include <hindcast/tasks.h>

#include "host/cgroupfs.h"
#include "host/procfs.h"
#include "identity/space.h"

/* A task keeps at most this many names, and a process this many programs: the newest. */
enum {
	TASK_HISTORY_LIMIT = 1024
};

enum name_origin {
	NAME_INHERITED,
	NAME_OBSERVED, /* in /proc, so it was taken some time before */
	NAME_RENAMED,
	NAME_EXEC,
	NAME_UNKNOWN, /* no name: from then on it took some that were passed over */
};

/* Whether a name has been stored. That is for the one consumer that stores them to say. */
enum name_listing {
	NAME_UNLISTED,
	NAME_LISTED,
	NAME_SHED,
};

/* Likewise for a task, since it last came into that consumer's scope. */
enum task_listing {
	TASK_UNLISTED,
	TASK_LISTED,
	TASK_SHED, /* it ended without having been listed */
};

struct task_name {
	uint64_t time;
	char text[TASK_NAME_SIZE];
	enum name_origin origin;
	enum name_listing listing;
};

struct task_program {
	uint64_t since;
	struct space *space; /* a reference */
};

/* The kernel reports no migration, so this is only where the task was last seen. */
struct task_place {
	uint64_t cgroup; /* a key of the cgroup table, or 0 */
	uint64_t time;   /* 0 if it is merely where its parent was */
};

struct hc_task {
	pid_t pid;
	pid_t tid;
	pid_t ppid;
	bool rough_start;   /* its fork was not seen, and `start` is no later than the truth */
	bool rough_end;     /* its exit was not seen, and `end` is no earlier than the truth */
	bool queued;        /* in the table's queue of ended tasks */
	bool sampled;       /* it, or a thread that it leads, has been looked up for a sample */
	bool dropped_names; /* so its oldest name says nothing of the time before */
	enum task_listing listing;
	uint64_t start;
	uint64_t first_seen; /* it had its id by this time */
	uint64_t last_seen;  /* the latest time at which it was looked up or known to live */
	uint64_t end;
	uint64_t id_reused;  /* when a task that may not be in the table took its id; or 0 */
	uint64_t queued_for; /* the time that the horizon must pass before it is looked at again */

	ARRAY(struct task_name) names; /* in order of time */
	struct task_place place;
	struct task_place unified_place; /* where the cgroup layout is split */

	struct hc_task *process; /* its leader, perhaps itself, which is freed after it */
	struct hc_task *older;   /* the task that had the id before */
	LIST_ENTRY(hc_task) sibling;
	TAILQ_ENTRY(hc_task) queue;

	/* Of a leader only. */
	LIST_HEAD(, hc_task) threads;        /* the others */
	ARRAY(struct task_program) programs; /* in order of time, and never empty */
};

/* Both return false when memory runs out. task_add_program() takes over the reference. */
bool task_add_name(struct hc_task *task, struct space_pool *pool, uint64_t time, const char *text,
		   enum name_origin origin);
bool task_add_program(struct hc_task *process, struct space_pool *pool, uint64_t since,
		      struct space *space);

/* Like hc_task_name(), but NULL if the name is unknown. `task` may be NULL. */
const char *task_name_at(const struct hc_task *task, uint64_t time);

/* The program that its process ran at `time`. */
struct task_program *task_program_at(const struct hc_task *task, uint64_t time);

/* Notes a sighting unless there is a later one. Returns whether the task had moved. */
bool task_place_update(struct task_place *place, uint64_t cgroup, uint64_t time);

/*
 * The cgroup of a sample of `task`, which may be NULL. Once an exiting task has no memory left to
 * copy a stack from, the kernel writes one word too many, and the sample's cgroup id reads as 0.
 */
static inline uint64_t task_sampled_cgroup(const struct hc_task *task,
					   const struct hc_record *sample)
{
	return sample->sample.cgroup_id || !task ? sample->sample.cgroup_id : task->place.cgroup;
}

void task_free(struct hc_task *task, struct space_pool *pool);

/* The key of the cgroup that it was last seen in. Version 1's root says less than version 2. */
static inline uint64_t task_shown_cgroup(const struct hc_task *task)
{
	return task->place.cgroup == CGROUP_ROOT_ID && task->unified_place.cgroup
		       ? task->unified_place.cgroup
		       : task->place.cgroup;
}
