/* Ways to learn who ran up each CPU's counters. Either takes descriptors by the CPU alone. */
#pragma once

#include "capture/events.h"
#include "collect/counters/counters_abi.h"
#include "monitor/readings_writer.h"

typedef ARRAY(int) descriptor_list;

/* Borrowed by the attribution. */
struct attribution_plan {
	const struct hierarchy *hierarchy;
	cpu_list cpus;
	const struct hc_event *events[MOST_COUNTERS];
	size_t event_count;
	bool by_task; /* processes will be watched */
	/* `charge` is borrowed for the call. */
	void (*charge)(void *context, uint64_t cgroup_id, pid_t pid, const struct charge *charge);
	void *context;
};

struct attribution;

struct attribution_operations {
	/* Has a process charged apart from its cgroup, or no longer. May be NULL. */
	int (*watch)(struct attribution *attribution, pid_t pid, bool on, struct hc_error *error);
	/* For when `descriptor` is readable. */
	void (*attend)(struct attribution *attribution);
	/* Charges all that has been counted by now, and adds its losses to the writer. */
	void (*collect)(struct attribution *attribution, struct readings_writer *writer);
	void (*close)(struct attribution *attribution);
};

/* The first member of each kind's own struct. */
struct attribution {
	const struct attribution_operations *operations;
	const struct attribution_plan *plan;
	int descriptor;
	descriptor_list opened; /* the counters' descriptors */
	uint32_t available;     /* a bit for each event that some CPU can count */
};

typedef struct attribution *attribution_opener(const struct attribution_plan *plan,
					       struct hc_error *error);

/* Adds up in the kernel, at each switch between cgroups. */
attribution_opener attribution_open_bpf;

/* Has each such switch write the counters to a ring, and adds up here. */
attribution_opener attribution_open_log;

void attribution_close(struct attribution *attribution);

/* For the kinds. What attribution_open_counter() returns for an event that this CPU lacks. */
#define NO_SUCH_COUNTER (-2)

/* Opens `attr`, on behalf of `event`. `opened` owns the descriptor; -1 after a failure. */
int attribution_open_counter(descriptor_list *opened, const struct hc_event *event,
			     const struct perf_event_attr *attr, int cpu, int group,
			     struct hc_error *error);

void descriptor_list_close(descriptor_list *opened);

/* The event's attributes, for counting and not for sampling. */
struct perf_event_attr attribution_counting(const struct hc_event *event);
