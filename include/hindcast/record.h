/* One record from a ring, decoded. */
#ifndef HINDCAST_RECORD_H
#define HINDCAST_RECORD_H

#include <stdbool.h>
#include <stdint.h>

#include <hindcast/events.h>

enum hc_record_kind {
	HC_RECORD_OTHER, /* see `header`; treat a kind that you do not know like this one */
	HC_RECORD_SAMPLE,
	HC_RECORD_COMM,
	HC_RECORD_FORK,
	HC_RECORD_EXIT,
	HC_RECORD_MMAP,
	HC_RECORD_CGROUP,
	HC_RECORD_LOSS,
};

/* Later versions may add causes. */
enum hc_loss_cause {
	HC_LOSS_RING_FULL,   /* `count` records of any kind did not fit */
	HC_LOSS_HARDWARE,    /* the PMU's driver dropped `count` samples */
	HC_LOSS_THROTTLED,   /* the kernel paused sampling; `count` is 1 */
	HC_LOSS_OVERWRITTEN, /* a backward ring wrapped before it was read; `count` is 1 */
};

/* A field that the event's `sample_type` leaves out is 0. */
struct hc_sample {
	uint64_t address; /* of the instruction */
	uint64_t period;
	uint64_t cgroup_id; /* the kernel can give 0 for an exiting task if it copies stacks */
	const uint64_t *callchain; /* leaf first, with the kernel's PERF_CONTEXT_* markers */
	size_t callchain_length;
	const void *payload; /* a tracepoint's fields */
	size_t payload_size;
	uint64_t register_abi;  /* a PERF_SAMPLE_REGS_ABI_* value */
	uint64_t register_mask; /* which user registers follow, lowest bit first */
	const uint64_t *registers;
	const void *stack; /* a copy of the user stack, from its pointer upward */
	size_t stack_size;
};

/* A thread took a name, by an exec or by renaming itself. */
struct hc_comm {
	const char *name;
	bool exec;
};

/* Of a fork or an exit. */
struct hc_parent {
	pid_t pid;
	pid_t tid;
};

/* A process mapped `size` bytes at `start`, from `offset` in a file. */
struct hc_mmap {
	uint64_t start;
	uint64_t size;
	uint64_t offset;
	uint64_t device;
	uint64_t inode;
	uint64_t generation;
	const uint8_t *build_id; /* in place of the three above, if the event asked for it */
	size_t build_id_size;
	const char *path;
	bool executable;
};

/* A cgroup was made. Samples carry its `id`. */
struct hc_new_cgroup {
	uint64_t id;
	const char *path;
};

/* A span, from `since` to the record's time, in which something was not recorded. */
struct hc_loss {
	enum hc_loss_cause cause;
	uint64_t count;
	uint64_t since;
};

/* Only the library makes these, and the union's members may grow: do not copy or embed one. */
struct hc_record {
	enum hc_record_kind kind;
	int cpu;   /* -1 if unknown, like the next two */
	pid_t pid; /* the task that the record is about */
	pid_t tid;
	uint64_t time;
	const struct hc_event *event; /* NULL, like `header`, for a loss that we inferred */
	const struct perf_event_header *header; /* the bytes that the kernel wrote */
	union {
		struct hc_sample sample;
		struct hc_comm comm;
		struct hc_parent parent;
		struct hc_mmap mmap;
		struct hc_new_cgroup cgroup;
		struct hc_loss loss;
	};
};

#endif
