/* Thread names over time. A lookup is by (tid, time), so renames and reused ids stay apart. */
#ifndef HINDCAST_TASKS_H
#define HINDCAST_TASKS_H

#include <hindcast/record.h>

struct hc_tasks;
struct hc_task;     /* one life of a thread id */
struct hc_consumer; /* someone who may still ask about the past */

/* The end of a task that has not exited. */
#define HC_TASK_ALIVE UINT64_MAX

/* A table that knows only the idle task. For one that follows this host, see tracker.h. */
HC_API struct hc_tasks *hc_tasks_new(struct hc_error *error);
HC_API struct hc_tasks *hc_tasks_ref(struct hc_tasks *tasks);
HC_API void hc_tasks_unref(struct hc_tasks *tasks);

/* Learns from a record, if there is anything to learn. A late one never undoes a newer one. */
HC_API int hc_tasks_apply(struct hc_tasks *tasks, const struct hc_record *record,
			  struct hc_error *error);

/*
 * The task that had `tid` at `time`, or NULL. A task runs on for a while after its exit record, so
 * it keeps its id until another takes it. A tracker's table reads pending records before it gives
 * up. Borrowed until the next hc_consumer_advance() or hc_tracker_update().
 */
HC_API const struct hc_task *hc_tasks_find(struct hc_tasks *tasks, pid_t tid, uint64_t time);

/* How many tasks are held, ended ones included. */
HC_API size_t hc_tasks_count(const struct hc_tasks *tasks);

/* How many tasks, names and mappings were dropped early to keep the table within its bounds. */
HC_API uint64_t hc_tasks_evictions(const struct hc_tasks *tasks);

/* Its thread id, which other tasks may have had before it. */
HC_API pid_t hc_task_tid(const struct hc_task *task);

/* The leader of its thread group, whose id and name are the process's. */
HC_API const struct hc_task *hc_task_process(const struct hc_task *task);

/* The end is HC_TASK_ALIVE until it exits. One found in /proc may seem to start 10 ms early. */
HC_API uint64_t hc_task_start(const struct hc_task *task);
HC_API uint64_t hc_task_end(const struct hc_task *task);

/*
 * Its name at `time`. For a time before the earliest known it is that one, or "" if older names
 * were evicted. Any bytes; borrowed until the next lookup.
 */
HC_API const char *hc_task_name(const struct hc_task *task, uint64_t time);

/*
 * Holds a reference to the table, and keeps each task until this consumer's clock has passed its
 * end. `forget`, which may be NULL, hears of each task as it is freed, and must not use the table.
 */
HC_API struct hc_consumer *
hc_consumer_new(struct hc_tasks *tasks, void (*forget)(void *context, const struct hc_task *task),
		void *context, struct hc_error *error);
HC_API void hc_consumer_free(struct hc_consumer *consumer);

/* Promises to ask about nothing before `time`, and frees the tasks that nobody needs now. */
HC_API void hc_consumer_advance(struct hc_consumer *consumer, uint64_t time);

#endif
