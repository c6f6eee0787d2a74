/*
 * Synthesises, for the tasks that a dump's samples belong to, the records that the kernel wrote
 * long ago: fork, names, mappings and exit, each at its own time.
 */
#pragma once

#include "base/row_set.h"
#include "perfdata/synthesis.h"
#include "perfrecord/task_log.h"

/* A task, and the span of its samples. */
struct sampled_task {
	const struct hc_task *task; /* the key */
	uint64_t first;
	uint64_t last;
};

#define SAMPLED_TASKS \
	row_set_make(sizeof(struct sampled_task), offsetof(struct sampled_task, first))

/* Its user fills in the first fields and zeroes the rest. No task may be freed while it lives. */
struct task_records {
	struct task_log *task_log;
	struct stamp stamp;
	int64_t clock_offset; /* from monotonic time to the samples' */
	bool with_data;       /* also map what lies around the code of each binary */
	uint64_t since;       /* earlier things get the time 0, or the dump would seem that long */
	ROW_SET(struct sampled_task) tasks; /* SAMPLED_TASKS; a leader comes before its threads */

	struct map cgroups; /* the ids that have been told of */
	struct buffer records;
	uint64_t unnamed; /* samples whose task or cgroup is not known */
};

void task_records_free(struct task_records *task_records);

/* Notes the task and the cgroup of a record, whose time is monotonic. */
void task_records_note(struct task_records *task_records, const struct hc_record *record);

/* Completes `records`. Those with equal times are in the order in which they must be applied. */
void task_records_write(struct task_records *task_records);
