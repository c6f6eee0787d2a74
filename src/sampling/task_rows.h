/*
 * Lists in the chunk the tasks of a scope, as they begin, change and end. Where the resolver has a
 * budget, each service has a share of bytes for this. Beyond it, a thread keeps only the last of
 * its names in a second; then new tasks wait their turn, and those that end meanwhile are only
 * counted.
 */
#pragma once

#include "budget/quota.h"
#include "identity/tracker.h"
#include "resolve/resolver.h"

/* Its user fills in the first three fields and zeroes the rest. */
struct task_rows {
	struct hc_tracker *tracker;
	struct resolver *resolver;
	pid_t command; /* if the tracker follows only this process and its children; else 0 */

	struct hc_consumer *consumer;
	struct map waiting; /* the tasks with a change that has been refused, by address */
	struct quota bytes;
	struct shares shed_tasks; /* counts for each service, since the last cut */
	struct shares shed_renames;
};

int task_rows_start(struct task_rows *task_rows, struct hc_error *error);
void task_rows_free(struct task_rows *task_rows);

bool task_rows_covers_task(const struct task_rows *task_rows, const struct hc_task *task);

/* Lists every task in scope that had not ended by `time`, and marks the chunk as a checkpoint. */
void task_rows_take_checkpoint(struct task_rows *task_rows, uint64_t time);

/* Ends a chunk: lists the waiting tasks for which there is room now, and adds the losses. */
void task_rows_cut(struct task_rows *task_rows, uint64_t since, uint64_t until);
