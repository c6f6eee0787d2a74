/* Why the selected threads took as long as they did. docs/why.md defines each figure. */
#pragma once

#include "query/scan.h"
#include "query/wait_kind.h"

enum explanation_basis {
	BASIS_NONE,         /* nothing in the range says how threads spent their time */
	BASIS_WAITS,        /* every member is filled in */
	BASIS_CGROUP_FILES, /* only `time` and `before`, and of those not `blocked_ns` */
};

/* Sums over threads, in which TIME_UNKNOWN is not zero. */
#define TIME_UNKNOWN INT64_C(-1)

struct time_split {
	int64_t watched_ns; /* how much of the range they rest on */
	int64_t on_cpu_ns;
	int64_t cpu_wait_ns;
	int64_t throttled_ns;
	int64_t blocked_ns;
	int64_t by_kind_ns[WAIT_KIND_COUNT];
	/* From cgroup files alone: how long at least one thread was stalled. */
	int64_t io_pressure_ns;
	int64_t memory_pressure_ns;
};

enum party_kind {
	PARTY_UNKNOWN,
	PARTY_THREAD,
	PARTY_IDLE,      /* a CPU with nothing to run, on its way to wake */
	PARTY_INTERRUPT, /* a timer or a device */
	PARTY_NOBODY,    /* the wait has not ended */
};

/* Who held a CPU, woke a thread or stalled. Read the names with explanation_text(). */
struct party {
	uint32_t kind;
	uint32_t cgroup;
	uint32_t comm;
	uint32_t process;
};

struct explained_rival {
	struct party holder;
	/* Not part of the key. */
	int64_t ns;
	bool selected; /* it is one of the threads that were asked about */
};

struct explained_block {
	uint32_t kind;  /* an enum wait_kind */
	uint32_t stack; /* see explanation_frames() */
	struct party waker;
	/* Not part of the key. */
	int64_t ns;
	uint64_t count;
	bool truncated;
};

enum stall_state {
	STALL_BLOCKED,
	STALL_CPU_WAIT,
	STALL_THROTTLED,
};

/* One wait, whole, though it may reach beyond the range. */
struct stall {
	int64_t start;
	int64_t ns;
	bool rough_start; /* it began before the recording did */
	bool ongoing;     /* no end was seen: `ns` is how long it is known to have lasted */
	enum stall_state state;
	int32_t pid;
	int32_t tid;
	struct party thread;
	/* If it was blocked. */
	enum wait_kind kind;
	uint32_t stack;
	struct party waker;
};

enum {
	MOST_STALLS = 10
};

struct explanation {
	struct coverage coverage;
	enum explanation_basis basis;
	struct time_split time;
	struct time_split before; /* in the range of the same length just before */
	int64_t threshold_ns;
	uint64_t cpu_waits[WAIT_CLASS_COUNT];
	/* Each the longest first. Among the last two, sleeping and idling come after the rest. */
	ROW_SET(struct explained_rival) rivals;
	ROW_SET(struct explained_block) blocks;
	ARRAY(struct stall) stalls;

	struct string_pool strings;
	struct string_pool stacks;
};

#define AUTO_EXPLANATION CLEANUP(explanation_free)

/* Fills in a zeroed explanation. Free it even after a failure. */
int explanation_build(struct explanation *explanation, struct source *source,
		      const struct selection *selection, struct hc_error *error);
void explanation_free(struct explanation *explanation);

/* Whether it has no figure, or waits were recorded and no selected thread lived. */
bool explanation_is_empty(const struct explanation *explanation);

/* A party's name, or NULL if it is unknown. */
const char *explanation_text(const struct explanation *explanation, uint32_t name);

struct explained_frame {
	const char *name;
	bool in_kernel;
};

/* Fills in at most `limit` of a stack's frames, leaf first, and returns how many. */
size_t explanation_frames(const struct explanation *explanation, uint32_t stack,
			  struct explained_frame *frames, size_t limit);
