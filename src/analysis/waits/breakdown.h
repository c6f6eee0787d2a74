/* Why the selected threads took as long as they did. docs/reference/why.md defines each figure. */
#pragma once

#include "analysis/waits/time_split.h"
#include "analysis/waits/wait_lengths.h"
#include "analysis/waits/wait_place.h"
#include "scan/scan.h"

enum breakdown_basis {
	BASIS_NONE,         /* nothing in the range says how threads spent their time */
	BASIS_WAITS,        /* every member is filled in */
	BASIS_CGROUP_FILES, /* only `time` and `before`, and of those not the time blocked */
};

/* Why a range that was recorded has no waits. */
enum missing_waits {
	WAITS_NOT_RECORDED,
	WAITS_NOT_STORED_YET,
	WAITS_EXPIRED,
	WAITS_NOT_IN_SOURCE,
};

/* Whether the period before can be compared with. */
enum baseline {
	BASELINE_NOT_RECORDED,
	BASELINE_TOO_SHORT,
	BASELINE_NO_THREADS, /* the selected threads were not there for enough of it */
	BASELINE_GOOD,
};

/* Names are numbers; read them with breakdown_text(). */
#define NAME_UNKNOWN ROW_NONE

enum actor_kind {
	ACTOR_UNKNOWN,
	ACTOR_THREAD,
	ACTOR_IDLE,      /* a CPU with nothing to run, on its way to wake */
	ACTOR_INTERRUPT, /* a timer or a device */
	ACTOR_NOBODY,    /* the wait has not ended */
};

/* Who held a CPU, woke a thread or stalled. */
struct actor {
	uint32_t kind;
	uint32_t cgroup;
	uint32_t comm;
	uint32_t process;
	int32_t pid; /* 0 if it is no thread, or stands for several processes */
};

struct explained_contender {
	struct actor holder;
	/* Not part of the key. */
	int64_t ns;
	bool selected; /* it is one of the threads that were asked about */
};

struct explained_block {
	uint32_t kind;  /* an enum wait_kind */
	uint32_t stack; /* see breakdown_frames() */
	struct actor waker;
	/* Not part of the key. */
	bool truncated;
	int64_t ns;
	uint64_t count;
};

/* What a waker is to the thread that it woke. */
enum waker_role {
	WAKER_UNKNOWN,
	WAKER_NOBODY,
	WAKER_INTERRUPT, /* or a kernel thread that does an interrupt's work */
	WAKER_OWN_THREAD,
	WAKER_SIBLING, /* another process of the same name and cgroup */
	WAKER_PEER,
};

/* The processes of one name in one cgroup. */
struct service {
	uint32_t cgroup;
	uint32_t process;
};

/*
 * Waits that are alike, in the range and in the period before. Each wait is in two groups: a whole,
 * and the part of that at its place.
 */
struct wait_group {
	uint32_t kind;
	uint32_t role;
	struct service service;
	struct service peer; /* for WAKER_PEER */
	uint32_t whole;      /* ROW_NONE if this is one */
	uint32_t place;      /* of a part */
	/* Not part of the key. */
	uint32_t stack;     /* one of a part's */
	struct actor waker; /* who ended most of a part's time. No pid unless one ended half */
	bool has_whole_stack;
	bool has_other_stacks; /* so the callers in `stack` are only some */
	struct wait_lengths now;
	struct wait_lengths before;
};

static inline bool wait_group_is_timeout(const struct wait_group *group)
{
	return group->kind == WAIT_FUTEX && group->role == WAKER_INTERRUPT;
}

/* One wait, whole, though it may reach beyond the range. */
struct stall {
	int64_t start;
	int64_t ns;
	bool rough_start; /* it began before the recording did */
	bool ongoing;     /* no end was seen: `ns` is how long it is known to have lasted */
	enum time_part part;
	int32_t tid;
	struct actor thread;
	/* If it was blocked. */
	uint32_t stack;
	struct actor waker;
};

enum {
	MOST_STALLS = 10
};

struct breakdown {
	struct coverage coverage;
	enum breakdown_basis basis;
	enum missing_waits missing_waits;
	enum baseline baseline;
	struct time_split time;
	struct time_split before; /* in the range of the same length just before */
	int64_t threshold_ns;
	bool several_cgroups; /* have groups */
	bool several_processes;
	/* Some of the selected threads' time was stored with that of others, and is left out. */
	bool is_partial;
	bool before_is_partial;
	uint64_t cpu_waits[WAIT_CLASS_COUNT];
	/* Each the longest first. Among the last two, what surely held a thread up comes first. */
	ROW_SET(struct explained_contender) contenders;
	ROW_SET(struct explained_block) blocks;
	ARRAY(struct stall) stalls;
	ROW_SET(struct wait_group) groups;

	/* Where most was killed or else refaulted, and whose limit was hit there or above. */
	uint32_t short_cgroup;
	uint32_t limit_cgroup;
	int64_t short_kills;

	struct string_pool strings;
	struct string_pool stacks;
	size_t trimmed_text_size; /* of both, when they last were */
};

#define AUTO_BREAKDOWN CLEANUP(breakdown_free)

void breakdown_free(struct breakdown *breakdown);

/* Whether it has no figure, or waits were recorded and no selected thread lived or was killed. */
bool breakdown_is_empty(const struct breakdown *breakdown);

/* What a figure of the period before is multiplied by to compare it. 0 without a baseline. */
double breakdown_scale(const struct breakdown *breakdown);

/* That product, or TIME_UNKNOWN. */
int64_t breakdown_scaled(const struct breakdown *breakdown, int64_t before);

/* NULL if the name is unknown. */
const char *breakdown_text(const struct breakdown *breakdown, uint32_t name);

void breakdown_frames(const struct breakdown *breakdown, uint32_t stack,
		      struct wait_frames *frames);
