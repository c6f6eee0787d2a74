/*
 * The event model. A chunk is a stretch of recording with every name needed to read it, in tables
 * whose rows refer to each other by number. Every source yields chunks, a block of the store is
 * one chunk, and a query works once a row instead of once a sample.
 *
 * Times are wall-clock nanoseconds since the epoch. Row 0 of each table that others refer to is
 * all zeros and means "none" or "unknown", as does string 0, which is "". A row's key, the fields
 * by which it is kept once, comes first and has no padding.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/row_set.h"
#include "base/string_pool.h"
#include "chunk/waits.h"

/* The number of a string in the chunk. Strings come from outside and need not be UTF-8. */
typedef uint32_t chunk_string;

enum chunk_event_flag {
	CHUNK_EVENT_NANOSECONDS = 1, /* its periods are times */
};

struct chunk_event {
	chunk_string name;
	uint32_t flags;
	uint64_t base_period; /* of one sample at the configured rate; 0 if the kernel varies it */
};

enum chunk_binary_kind {
	CHUNK_BINARY_FILE,
	CHUNK_BINARY_KERNEL,
	CHUNK_BINARY_ANONYMOUS
};

enum chunk_binary_flag {
	CHUNK_BINARY_HAS_BIAS = 1,
	CHUNK_BINARY_INLINED = 2, /* its frames have their lines, and inlined ones beside them */
	/* What was known of its code when these frames were recorded. With none, that is unknown.
	 */
	CHUNK_BINARY_READ = 4,      /* its file, its JIT map or the kernel's symbols */
	CHUNK_BINARY_LATE = 8,      /* they were still being read */
	CHUNK_BINARY_UNREAD = 16,   /* they could not be */
	CHUNK_BINARY_UNLISTED = 32, /* its runtime writes no map, or the kernel hides its symbols */
};

struct chunk_binary {
	chunk_string path;     /* as its process saw it, or like "[kernel]" and "[vdso]" */
	chunk_string build_id; /* in hexadecimal */
	uint32_t kind;
	uint32_t flags;
	/* Turns its frames' offsets into the addresses of debug info. A debug file cannot tell. */
	uint64_t bias;
};

struct chunk_frame {
	uint64_t offset; /* in the file; from _text in the kernel; else the address */
	uint32_t binary;
	chunk_string symbol;
	/* In the source code. The recorder leaves these to a query that has debug info. */
	chunk_string file;
	uint32_t line;
};

/* Stacks form a tree. A stack is its leaf frame and the stack of its caller, an earlier row. */
struct chunk_stack {
	uint32_t caller;
	uint32_t frame;
};

struct chunk_cgroup {
	uint64_t id;
	uint32_t hierarchy; /* the cgroup version, 1 or 2, in which `id` counts */
	chunk_string path;
	/* Not part of the key, since a runtime may write its files after it makes the cgroup. */
	chunk_string container_id;
	chunk_string container;
	chunk_string pod; /* "NAMESPACE/NAME", or failing that its UID */
	chunk_string unit;
};

/* A thread may call itself "", so string 0 does not say that a name is unknown. */
enum chunk_thread_flag {
	CHUNK_THREAD_COMM_UNKNOWN = 1,
	CHUNK_THREAD_PROCESS_UNKNOWN = 2,
	CHUNK_THREAD_AND_BELOW = 4, /* it stands for the cgroups below its own too */
};

/* Who ran: a thread with the names and the cgroup that it had at that instant. */
struct chunk_thread {
	int32_t pid; /* -1 if unknown, like `tid` */
	int32_t tid;
	chunk_string comm;
	chunk_string process;
	uint32_t cgroup;
	uint32_t flags;
};

enum chunk_field_kind {
	CHUNK_FIELD_UNSIGNED,
	CHUNK_FIELD_SIGNED,
	CHUNK_FIELD_HEXADECIMAL, /* unsigned, and best shown so */
	CHUNK_FIELD_TEXT,
};

/* A field of a tracepoint or probe. An element of an array has a name like "args[0]". */
struct chunk_field {
	chunk_string name;
	uint32_t kind;
};

/* A sample's values form a list, as its frames do: this one, and those before it in an earlier row.
 */
struct chunk_value {
	uint64_t number;
	uint32_t previous;
	uint32_t field;
	chunk_string text; /* the value itself; or a word for the number, like "S" for a state */
	uint32_t thread;   /* the one whose id the number is, in the scheduler's events */
};

enum chunk_sample_flag {
	CHUNK_SAMPLE_TRUNCATED = 1, /* the stack's outer frames are missing */
};

/* What ended the walk of a truncated stack. It is kept in the flags, in the four bits above that.
 */
enum chunk_cut {
	CHUNK_CUT_UNKNOWN,
	CHUNK_CUT_DEPTH,            /* it has as many frames as a stack may */
	CHUNK_CUT_CHAIN_DEPTH,      /* or as many as the kernel follows frame pointers for */
	CHUNK_CUT_NO_RULE,          /* nothing says where the outermost frame's caller is */
	CHUNK_CUT_NO_FRAME_POINTER, /* that frame keeps none, and its caller is in no copy */
	CHUNK_CUT_BROKEN_CHAIN, /* it keeps one, past the copy, but one of its callees does not */
	CHUNK_CUT_SHORT_COPY,   /* past the copy, and the frame pointers were not recorded */
	CHUNK_CUT_EMPTY_COPY,   /* the kernel could not read the stack */
	CHUNK_CUT_BAD_FRAME,    /* the next frame leads outside all code, or not up the stack */
	CHUNK_CUT_NO_ROOM,      /* past the copy, and the recorder had no room for the rest */
	CHUNK_CUT_SHED,         /* its service was over its share, so the walk was not made */
};

static inline uint16_t chunk_cut_flags(enum chunk_cut cut)
{
	return (uint16_t)(CHUNK_SAMPLE_TRUNCATED | cut << 1);
}

static inline enum chunk_cut chunk_cut_of(uint16_t flags)
{
	return flags >> 1 & 15;
}

struct chunk_sample {
	int64_t time;
	uint64_t period;
	uint32_t event;
	uint32_t thread;
	uint32_t stack;
	int16_t cpu; /* -1 if unknown */
	uint16_t flags;
	uint32_t values;  /* the last of them. History has none, since they can be private */
	uint32_t repeats; /* how many more samples were summed into this one, and into its period */
};

enum chunk_task_flag {
	CHUNK_TASK_ROUGH_START = 1, /* from /proc, so up to 10 ms early; 0 if not even that */
	CHUNK_TASK_ROUGH_END = 2,   /* its exit record was lost: it had gone by then */
};

/*
 * One life of a thread id. A chunk lists the tasks that began, ended, moved or were renamed in it,
 * and a checkpoint lists the living too; later rows about a task add to earlier ones. The same task
 * has the same `start` in one run of the recorder, and a rough one after a restart.
 */
struct chunk_task {
	int64_t start;
	int32_t pid;
	int32_t tid;
	/* Not part of the key. */
	int64_t end; /* 0 while it lives */
	int32_t ppid;
	uint32_t cgroup; /* the last that it was seen in */
	uint32_t flags;
};

/* A name that a task took. A task's names are listed in order of time, and perhaps again later. */
struct chunk_name {
	int64_t time;
	uint32_t task;
	chunk_string name;
	uint32_t exec; /* 1 if it came with a new program */
};

enum chunk_unit {
	CHUNK_UNIT_COUNT,
	CHUNK_UNIT_NANOSECONDS,
	CHUNK_UNIT_BYTES,
};

/* With none of these, a reading is what was charged to that one monitor during its interval. */
enum chunk_measure_flag {
	CHUNK_MEASURE_LEVEL = 1,     /* a reading holds until the next, like memory in use */
	CHUNK_MEASURE_INCLUSIVE = 2, /* it takes in the cgroup's descendants already */
	CHUNK_MEASURE_WHOLE = 4,     /* it is no sum of theirs and a rest, so there is no `self` */
};

/* Something that is counted: a perf event, a line of a cgroup file, cache occupancy. */
struct chunk_measure {
	chunk_string name;
	uint32_t unit;
	uint32_t flags;
};

/* The longest that a living series goes unlisted. Then a level that is not 0 is read again too. */
#define CHUNK_FULL_READING_NS INT64_C(60000000000)

/* One measure of one cgroup or task. While it lives, no reading means that nothing changed. */
struct chunk_series {
	int64_t since;
	uint32_t measure;
	uint32_t cgroup;
	int32_t pid;     /* of a task monitor, which is in `cgroup`; else 0 */
	uint32_t domain; /* a cache's id plus one; else 0 */
	/* Not part of the key. */
	int64_t until; /* 0 while it lives */
};

enum chunk_reading_flag {
	CHUNK_READING_SCALED = 1,  /* estimated from the part of the time that its counter ran */
	CHUNK_READING_MISSING = 2, /* no value can be had, from this reading until the next */
};

struct chunk_reading {
	int64_t since;
	int64_t until;
	uint64_t value;
	uint32_t series;
	uint32_t flags;
	uint64_t peak; /* of a level that was higher between `since` and `until`; else 0 */
};

/* Something that was not recorded. */
struct chunk_loss {
	int64_t since;
	int64_t until;
	uint64_t count;    /* 0 if a later chunk has it */
	chunk_string kind; /* its name; see loss.h */
	uint32_t cgroup;   /* only it and those below it suffered; 0 for the whole host */
};

/* A trigger fired. Timelines draw it. */
struct chunk_mark {
	int64_t time;
	chunk_string trigger;  /* the NAME of [trigger-NAME] */
	uint32_t cgroup;       /* in which the condition was met */
	chunk_string reason;   /* like "cpu-pressure 63% > 20%" */
	chunk_string snapshot; /* its path under the base; it is written once `after` has passed */
};

enum chunk_flag {
	CHUNK_CHECKPOINT = 1, /* every task that lived at `since` is listed */
	CHUNK_SUMMARY = 2,    /* it has only what store/summary.h keeps */
	CHUNK_MINUTES = 4,    /* the step of a summary. Release 0.1.0 has that only in file names */
	CHUNK_HOURS = 8,
	CHUNK_BEFORE = 16,       /* of the period before a snapshot, and no part of its range */
	CHUNK_OFF_CPU = 1 << 16, /* made from waits by a scan, and never stored */
};

struct chunk {
	/* The recorder was watching from `since` to `until`. Late samples may be a little older. */
	int64_t since;
	int64_t until;
	int64_t clock_offset; /* wall minus monotonic time */
	chunk_string host;
	chunk_string boot_id;
	chunk_string scope; /* the cgroup pattern that was recorded */
	uint32_t flags;

	struct string_pool strings;
	ROW_SET(struct chunk_event) events;
	ROW_SET(struct chunk_binary) binaries;
	ROW_SET(struct chunk_frame) frames;
	ROW_SET(struct chunk_stack) stacks;
	ROW_SET(struct chunk_cgroup) cgroups;
	ROW_SET(struct chunk_thread) threads;
	ROW_SET(struct chunk_task) tasks;
	ROW_SET(struct chunk_field) fields;
	ROW_SET(struct chunk_value) values;
	ROW_SET(struct chunk_wait_period) wait_periods;
	ROW_SET(struct chunk_wait_span) wait_spans;
	ROW_SET(struct chunk_measure) measures;
	ROW_SET(struct chunk_series) series;
	/* Nothing refers to these, so their row 0 is an ordinary row. */
	ROW_SET(struct chunk_name) names;
	ROW_SET(struct chunk_sample) samples; /* in order of time, after chunk_sort() or decoding */
	ROW_SET(struct chunk_loss) losses;
	ROW_SET(struct chunk_reading) readings; /* in order of time */
	ROW_SET(struct chunk_mark) marks;
	ROW_SET(struct chunk_thread_time) thread_times;
	ROW_SET(struct chunk_contender) contenders;
	ROW_SET(struct chunk_wait_sum) wait_sums;

	int64_t sum_step_ns; /* of a summary read from a store; else 0. It is not stored */
	bool failed;         /* memory ran out: something that was added is missing */
};
