/*
 * Writes what happens on this host, within a scope, into chunks: it follows tasks and cgroups,
 * captures binaries, and names each sample. Whatever may block is left to other threads.
 */
#pragma once

#include "resolve/cgroup_labels.h"
#include "sampling/identity_quota.h"
#include "sampling/rename_filter.h"
#include "sampling/sample_resolver.h"
#include "sampling/task_rows.h"
#include "sampling/trigger_notice.h"
#include "symbolizer/symbolizer.h"

struct chunk_builder_options {
	const char *scope;         /* a cgroup pattern; borrowed */
	const char *anchor;        /* the path of a cgroup that holds every sample; borrowed */
	uint64_t frequency;        /* as configured */
	struct cpu_budget *budget; /* borrowed; NULL if nothing is to be shed */
	void (*cgroup_made)(const char *path, uint64_t time, void *context); /* may be NULL */
	void *context;
	struct table_cache_options tables;

	/* History leaves these zero. */
	const struct hc_target *target; /* one process to follow, with its children */
	const struct hc_events *events; /* borrowed; needed if their samples carry counts */
	struct fields *fields;          /* borrowed */
	bool without_code;              /* samples get no stack, and no binary is captured */
	bool exact_times;               /* or else to the microsecond */
	size_t backlog_size;
};

struct chunk_builder {
	/* Its user may consult these, and add rows of its own to `resolver.chunk`, the open one. */
	struct hc_tracker *tracker;
	struct symbolizer *symbolizer; /* NULL `without_code` */
	struct resolver resolver;
	struct sample_resolver samples;

	struct chunk_builder_options options;
	struct worker *worker;
	struct cgroup_labels *labels;
	struct proc_queries queries;
	struct task_rows task_rows;
	struct identity_quota identity_quota;
	struct rename_filter rename_filter;
	struct chunk *spare;
	struct buffer boot_id;
	uint64_t now;
	uint64_t chunk_start;
	uint64_t chunk_deadline;
	uint64_t checkpoint_planned; /* or 0 */
	bool lacks_cpu;
};

/* Its first chunk is a checkpoint. Call it before starting any thread. */
struct chunk_builder *chunk_builder_new(const struct chunk_builder_options *options,
					struct hc_error *error);
void chunk_builder_free(struct chunk_builder *builder);

/* Has it unwind with these too. They are borrowed until the last chunk_builder_read(). */
void chunk_builder_use_deep_stacks(struct chunk_builder *builder, struct deep_stacks *stacks);

/* Why kernel frames have no names, or NULL if they have. */
const char *chunk_builder_kernel_warning(const struct chunk_builder *builder);

/* Takes in a pass of the stream, after what has happened to tasks meanwhile. Call it often. */
int chunk_builder_read(struct chunk_builder *builder, struct hc_stream *stream,
		       struct hc_error *error);

/*
 * Call it after each reading. Every so often it extends its own rings and `events` to the CPUs that
 * have come online, counts what was missed, and returns true. `trouble` is filled in when that
 * begins to fail.
 */
bool chunk_builder_follow_cpus(struct chunk_builder *builder, struct hc_events *events,
			       struct hc_stream *stream, struct hc_error *trouble);

/* Counts what was missed since the last such look, for a recording that is about to end. */
void chunk_builder_leave_cpus(struct chunk_builder *builder);

void chunk_builder_add_mark(struct chunk_builder *builder, const struct trigger_notice *notice);

/* Whether any sample is still waiting for its names. */
bool chunk_builder_is_waiting(const struct chunk_builder *builder);

/* The time of the oldest that is, or UINT64_MAX. */
uint64_t chunk_builder_oldest_waiting(const struct chunk_builder *builder);

/* Until when it can do without chunk_builder_read(), if no task changes; 0 while it is busy. */
uint64_t chunk_builder_idle_until(const struct chunk_builder *builder);

/* Has a later chunk be a checkpoint, once /proc has been read afresh. */
void chunk_builder_plan_checkpoint(struct chunk_builder *builder);

/* Whether to cut the chunk at `time`: after a second, or a little later if samples are waiting. */
bool chunk_builder_chunk_is_due(const struct chunk_builder *builder, uint64_t time);

/* Ends the chunk at `time`, hands it over and begins the next. */
struct chunk *chunk_builder_cut(struct chunk_builder *builder, uint64_t time,
				struct hc_error *error);

/* Takes back a chunk that was handed over, to begin the next in its memory. */
void chunk_builder_recycle(struct chunk_builder *builder, struct chunk *chunk);

/* True once for each thing that an operator should hear of. Not for one `without_code`. */
bool chunk_builder_take_warning(struct chunk_builder *builder, struct hc_error *warning);
