/* The inside of the task table. */
#pragma once

#include "base/clock.h"
#include "identity/task.h"

/* How long after its exit record, or its last lookup since, a task may still be sampled. */
#define TASK_EXIT_GRACE SECOND

/* A slow consumer can hold back this many ended tasks. Beyond that the oldest are evicted. */
enum {
	ENDED_TASK_LIMIT = 131072
};

struct hc_consumer {
	struct hc_tasks *tasks;
	uint64_t clock;
	void (*forget)(void *context, const struct hc_task *task);
	/* Hears of a task that began, ended, moved or was renamed. May be NULL. */
	void (*change)(void *context, const struct hc_task *task);
	void *context;
	LIST_ENTRY(hc_consumer) link;
};

struct hc_tasks {
	unsigned references;
	struct map by_tid; /* the newest task of each id */
	size_t count;
	TAILQ_HEAD(, hc_task) ended;
	size_t ended_count;
	LIST_HEAD(, hc_consumer) consumers;
	struct space_pool pool;
	uint64_t newest;    /* the time of the latest record */
	uint64_t last_loss; /* records may be missing up to this time */

	void (*drain)(void *context); /* applies pending records; may be NULL */
	void *drain_context;
};

/* Like hc_tasks_find(), with or without the drain. */
struct hc_task *tasks_find(struct hc_tasks *tasks, pid_t tid, uint64_t time);
struct hc_task *tasks_lookup(const struct hc_tasks *tasks, pid_t tid, uint64_t time);

/* Declares `task`, each task in turn, ended ones too. The body must not add or free any. */
#define tasks_for_each(task, tasks)            \
	map_for_each(entry_, &(tasks)->by_tid) \
		for (struct hc_task *task = entry_->value; task; (task) = (task)->older)

/* A task with no name yet. `process` is NULL for a leader. NULL when memory runs out. */
struct hc_task *tasks_add(struct hc_tasks *tasks, struct hc_task *process, pid_t tid,
			  uint64_t start);

/* Ends a task, unless it is known to have ended earlier; or takes that back. */
void tasks_end(struct hc_tasks *tasks, struct hc_task *task, uint64_t time, bool rough);
void tasks_revive(struct hc_tasks *tasks, struct hc_task *task, uint64_t time);

/* These take in a record of a living task in place of hc_tasks_apply(); see space.h. */
bool tasks_repeat_mapping(struct hc_tasks *tasks, const struct hc_task *task,
			  const struct hc_record *mmap);
bool tasks_shed_mapping(struct hc_tasks *tasks, const struct hc_task *task,
			const struct hc_record *mmap);

/* Keeps only the last of a run of renames. Returns whether the one before had to go. */
bool tasks_shed_rename(struct hc_tasks *tasks, struct hc_task *task, const struct hc_record *comm);

/* Tells the consumers of a change. */
void tasks_announce(const struct hc_tasks *tasks, const struct hc_task *task);

/* Learns from what /proc said of a thread. */
int tasks_observe(struct hc_tasks *tasks, const struct procfs_task *seen, struct hc_error *error);

/* Learns from the text of a `maps` file read at `time`, which it changes. NULL if there was none.
 */
int tasks_observe_maps(struct hc_tasks *tasks, struct hc_task *task, char *maps, uint64_t time,
		       struct hc_error *error);

/* Notes that a task was in a cgroup. `place` is one of the task's two. */
void tasks_place(struct hc_tasks *tasks, struct hc_task *task, struct task_place *place,
		 uint64_t cgroup, uint64_t time);

/* Whether all that the space had mapped is known, with no loss of records since. While its
 * mappings are being shed, reading them once a second has to do. */
static inline bool tasks_trust(const struct hc_tasks *tasks, const struct space *space)
{
	return space->complete_at > tasks->last_loss &&
	       (space->complete_at > space->hidden_at ||
		tasks->newest < space->complete_at + SECOND);
}

/* Frees the ended tasks that no consumer needs, and those beyond the limit. */
void tasks_collect(struct hc_tasks *tasks);

/* Frees a task of the queue at once. False if it leads threads, and so only leaves the queue. */
bool tasks_evict(struct hc_tasks *tasks, struct hc_task *task);

/* Has tasks_collect() look at a task once the horizon is TASK_EXIT_GRACE past `time`; or no longer.
 */
void tasks_enqueue(struct hc_tasks *tasks, struct hc_task *task, uint64_t time);
void tasks_dequeue(struct hc_tasks *tasks, struct hc_task *task);
