/*
 * Writes what happens on this host, within a scope, into chunks: it follows tasks and cgroups,
 * captures binaries, and names each sample. Whatever may block is left to other threads.
 */
#pragma once

#include "chunk/chunk.h"
#include "identity/tracker.h"
#include "sampling/trigger_notice.h"
#include "symbolizer/symbolizer.h"

struct cpu_budget;
struct deep_stacks;
struct fields;
struct roster;
struct scribe;

struct scribe_options {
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

/* Its first chunk is a census. Call it before starting any thread. */
struct scribe *scribe_new(const struct scribe_options *options, struct hc_error *error);
void scribe_free(struct scribe *scribe);

const struct hc_tracker *scribe_tracker(const struct scribe *scribe);

/* Its scope, and the resolver that fills its chunk. */
const struct roster *scribe_roster(const struct scribe *scribe);

/* Has it unwind the stream's samples with these too. Borrowed until the last scribe_read(). */
void scribe_use_deep_stacks(struct scribe *scribe, struct deep_stacks *stacks);

/* As resolver_look(). False if asking again a little later may name more of the stack. */
bool scribe_look(struct scribe *scribe, const struct hc_record *sample);

/* The chunk being filled. */
struct chunk *scribe_chunk(const struct scribe *scribe);

/* Why kernel frames have no names, or NULL if they have. */
const char *scribe_kernel_warning(const struct scribe *scribe);

/* Takes in a pass of the stream, after what has happened to tasks meanwhile. Call it often. */
int scribe_read(struct scribe *scribe, struct hc_stream *stream, struct hc_error *error);

/*
 * Call it after each reading. Every so often it extends its own rings and `events` to the CPUs that
 * have come online, counts what was missed, and returns true. `trouble` is filled in when that
 * begins to fail.
 */
bool scribe_follow_cpus(struct scribe *scribe, struct hc_events *events, struct hc_stream *stream,
			struct hc_error *trouble);

/* Counts what was missed since the last such look, for a recording that is about to end. */
void scribe_leave_cpus(struct scribe *scribe);

void scribe_add_loss(struct scribe *scribe, const char *kind, uint64_t count, uint64_t since,
		     uint64_t until);

void scribe_add_mark(struct scribe *scribe, const struct alarm *alarm);

/* Whether any sample is still waiting for its names. */
bool scribe_is_waiting(const struct scribe *scribe);

/* The time of the oldest that is, or UINT64_MAX. */
uint64_t scribe_oldest_waiting(const struct scribe *scribe);

/* Until when it can do without scribe_read(), if no task stirs: 0 while it has work under way. */
uint64_t scribe_idle_until(const struct scribe *scribe);

/* Has a later chunk be a census, once /proc has been read afresh. */
void scribe_plan_census(struct scribe *scribe);

/* Whether to cut the chunk at `time`: after a second, or a little later if samples are waiting. */
bool scribe_chunk_is_due(const struct scribe *scribe, uint64_t time);

/* Ends the chunk at `time`, hands it over and begins the next. */
struct chunk *scribe_cut(struct scribe *scribe, uint64_t time, struct hc_error *error);

/* Takes back a chunk that was handed over, to begin the next in its memory. */
void scribe_recycle(struct scribe *scribe, struct chunk *chunk);

/* True once for each thing that an operator should hear of. Not for a scribe `without_code`. */
bool scribe_take_warning(struct scribe *scribe, struct hc_error *warning);

/* Fails if new binaries can no longer be named. The scribe is still of use. */
int scribe_check(const struct scribe *scribe, struct hc_error *error);
