/* Turns records into rows of a chunk, under the names that held at their time. Every source does.
 */
#pragma once

#include "budget/cpu_budget.h"
#include "capture/event.h"
#include "identity/cgroups.h"
#include "identity/tasks.h"
#include "resolve/stack.h"

/* Its user fills in the first fields, all borrowed, and zeroes the rest. */
struct resolver {
	struct hc_tasks *tasks;
	struct hc_cgroups *cgroups;
	struct symbolizer *symbolizer; /* or NULL, to leave out stacks */
	struct cpu_budget *budget;     /* or NULL */
	struct fields *fields;         /* or NULL */
	struct chunk *chunk;     /* its `clock_offset` turns the records' times into the chunk's */
	int cgroup_version;      /* of the hierarchy that holds perf_event */
	uint64_t time_unit;      /* samples' times are rounded down to this, unless it is 0 */
	uint64_t base_frequency; /* the configured rate, if events may sample faster; or 0 */

	/* Of the current sample. */
	struct hc_task *task; /* or NULL */
	struct stack_trace trace;
};

static inline int64_t resolver_wall_time(const struct resolver *resolver, uint64_t time)
{
	return (int64_t)(time + (uint64_t)resolver->chunk->clock_offset);
}

/* Finds a sample's task and stack, and adds nothing, so that a caller may choose to try later. */
void resolver_look(struct resolver *resolver, const struct hc_record *sample);

/* Adds the sample just looked at. `event` and `cgroup` are rows. */
void resolver_add_sample(struct resolver *resolver, const struct hc_record *sample, uint32_t event,
			 uint32_t cgroup);

/* Adds, without a look, one that is known to have the event, thread and stack of the row `like`. */
void resolver_repeat_sample(struct resolver *resolver, const struct hc_record *sample,
			    uint32_t like);

/* The steps of those, for a caller that remembers answers. The last adds time, period and CPU. */
void resolver_find_task(struct resolver *resolver, const struct hc_record *sample);
uint32_t resolver_add_thread(struct resolver *resolver, const struct hc_task *task,
			     const struct hc_record *sample, uint32_t cgroup);
void resolver_append_sample(struct resolver *resolver, const struct hc_record *sample,
			    struct chunk_sample row);

/* Each returns the row. A cgroup that the table does not know has row 0. */
uint32_t resolver_add_event(struct resolver *resolver, const char *name,
			    const struct perf_event_attr *attr);
uint32_t resolver_add_cgroup(struct resolver *resolver, uint64_t key);

/* The row of a thread that a sample names, in the cgroup where it was last seen; 0 if unknown. */
uint32_t resolver_add_named_thread(struct resolver *resolver, pid_t tid, uint64_t time);

/* Adds a task with its names, or brings its row up to date. */
void resolver_add_task(struct resolver *resolver, const struct hc_task *task, uint32_t cgroup);

/* The steps of that. The first returns the row that the second takes, or 0. */
uint32_t resolver_add_life(struct resolver *resolver, const struct hc_task *task, uint32_t cgroup);
void resolver_add_name(struct resolver *resolver, const struct task_name *name, uint32_t task);

/* Losses of one kind that nearly touch become one. */
void resolver_add_loss(struct resolver *resolver, enum loss_kind kind, uint64_t count,
		       uint64_t since, uint64_t until);

/* The same for a loss that only one service suffered, unless that is outside the scope. */
void resolver_add_loss_of(struct resolver *resolver, uint64_t service, enum loss_kind kind,
			  uint64_t count, uint64_t since, uint64_t until);

/* The same for a kind that a file names, which may be of a later release. */
void resolver_add_named_loss(struct resolver *resolver, uint64_t service, const char *name,
			     uint64_t count, uint64_t since, uint64_t until);

/* Adds such a loss for each service in `counts`, and clears that. */
void resolver_add_losses(struct resolver *resolver, enum loss_kind kind, struct shares *counts,
			 uint64_t since, uint64_t until);
