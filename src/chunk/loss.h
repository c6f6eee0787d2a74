/*
 * The kinds of loss: every way in which something can go unrecorded. A kind is stored by its name,
 * so what is read may be of a kind that only a later release knows. Such a loss keeps its name, and
 * is taken to affect every answer.
 */
#pragma once

#include <hindcast/record.h>

enum loss_kind {
	LOSS_UNKNOWN,
	/* Samples */
	LOSS_LOST_RECORDS,
	LOSS_LOST_SAMPLES,
	LOSS_THROTTLED,
	LOSS_OVERWRITTEN,
	LOSS_UNPLACED_SAMPLES,
	LOSS_SCOPE_REPLACED,
	LOSS_UNWATCHED_CPUS,
	LOSS_MALFORMED_RECORDS,
	/* Names and stacks */
	LOSS_LOST_TASK_RECORDS,
	LOSS_EVICTED_NAMES,
	LOSS_LATE_NAMES,
	LOSS_UNREADABLE_BINARIES,
	LOSS_TRUNCATED_STACKS,
	LOSS_NOT_UNWOUND,
	/* A service over its share */
	LOSS_OVER_CPU_BUDGET,
	LOSS_POSTPONED_BINARIES,
	LOSS_SHED_TASKS,
	LOSS_LATE_TASKS,
	LOSS_SHED_RENAMES,
	LOSS_SHED_MAPPINGS,
	LOSS_SHED_STACKS,
	LOSS_SHED_CGROUPS,
	/* Waits */
	LOSS_NO_WAITS,
	LOSS_UNFOLLOWED_SWITCHES,
	LOSS_FOLDED_THREADS,
	LOSS_THREADS_NOT_TOLD_APART,
	LOSS_FOLDED_WAITS,
	LOSS_UNEXPLAINED_WAITS,
	LOSS_LOST_WAIT_RECORDS,
	/* Readings */
	LOSS_NO_READINGS,
	LOSS_UNFOLLOWED_CGROUPS,
	LOSS_UNREAD_CGROUPS,
	LOSS_UNCOUNTED_CGROUPS,
	LOSS_UNATTRIBUTED_COUNTS,
	LOSS_NO_COUNTERS,
	LOSS_CPUS_CHANGED,
	LOSS_NO_CACHE_ID,
	LOSS_NO_CACHE_MONITORING,
	LOSS_CACHE_FOREIGN_THREADS,
	LOSS_CACHE_UNPLACED_THREADS,
	/* Storage */
	LOSS_GAP,
	LOSS_CLOCK_SET_BACK,
	LOSS_UNWRITTEN_SAMPLES,
	LOSS_FULL_DISK,
	LOSS_FREED_SEGMENTS,
	LOSS_DAMAGED_BLOCKS,
	LOSS_EXPIRED_SEGMENTS,
	LOSS_ONLY_SUMS,
	LOSS_INCOMPLETE_FILE,
	LOSS_UNSHIPPED_SECONDS,
	LOSS_MISSING_STACKS,
	/* The bounds of a question */
	LOSS_MEMORY_LIMIT,
	LOSS_RARE_STACKS,
	LOSS_DISCARDED_PAIRS,
	LOSS_EVICTED_PAIRS,
	LOSS_KIND_COUNT
};

/* What an answer may rest on, and so what a loss may cost. */
enum answer_use {
	USES_SAMPLES = 1,
	USES_THREAD_NAMES = 2, /* of samples */
	USES_FUNCTIONS = 4,
	USES_CALLERS = 8,
	USES_TASKS = 16, /* the list of them */
	USES_WAITS = 32,
	USES_CGROUP_FILES = 64,
	USES_COUNTERS = 128,
	USES_ALL = 255,
	USES_READINGS = USES_CGROUP_FILES | USES_COUNTERS,
	USES_WHOLE_SAMPLES = USES_SAMPLES | USES_THREAD_NAMES | USES_FUNCTIONS | USES_CALLERS,
};

/* How to tell what share of an answer a loss has touched. The greatest of them counts. */
enum loss_share {
	SHARE_BY_COUNT = 1, /* it counts samples */
	SHARE_BY_TIME = 2,  /* whatever it cost lies within its span */
	/* The samples were kept, so the selected ones show whether they suffered. */
	SHARE_BY_UNNAMED_THREADS = 4,
	SHARE_BY_UNREAD_CODE = 8,
	SHARE_BY_TRUNCATED = 16,
};

enum loss_flag {
	LOSS_HIDES_SAMPLES = 1, /* they are missing, not only their names or frames */
	/* Neither of these makes a recorder unhealthy. */
	LOSS_IS_ROUTINE = 2,  /* it comes of what the host is, not of what services do */
	LOSS_IS_HARMLESS = 4, /* a service is over a share, and its totals are still right */
	/* Nor does this, if it names the service whose share was exceeded. */
	LOSS_MAY_BE_BY_SHARE = 8,
};

struct loss_info {
	const char *name;   /* as stored and shown */
	const char *text;   /* what is counted */
	const char *remedy; /* NULL if there is nothing to do */
	unsigned costs;     /* of enum answer_use; 0 if what it costs has a kind of its own */
	unsigned share;     /* of enum loss_share; 0 if any such loss matters */
	unsigned flags;
};

extern const struct loss_info loss_kinds[LOSS_KIND_COUNT];

static inline const char *loss_name(enum loss_kind kind)
{
	return loss_kinds[kind].name;
}

/* The kind that has this stored name, or LOSS_UNKNOWN, and what is known of it. */
enum loss_kind loss_find(const char *name);
const struct loss_info *loss_describe(const char *name);

/* The kind for a loss that a ring reported. */
enum loss_kind loss_of_cause(enum hc_loss_cause cause);
