/*
 * The monitor tree. A monitor watches a cgroup or a process for a meter, such as the perf counters
 * or resctrl, and each meter has a tree of its own over the one hierarchy.
 *
 * Whatever runs is charged to the lowest monitor above it. That is looked up, never stored, so
 * starting a monitor takes over and adopts what is below it, and stopping one hands it all back,
 * with no step that could fail half way. A monitor's readings are its `self`;
 * analysis/readings/tally.h adds up the totals, which no start or stop can therefore move.
 */
#pragma once

#include <sys/types.h>

#include "monitor/readings_writer.h"

struct monitor {
	struct cgroup_node *cgroup; /* that it watches, or that its process is in */
	pid_t pid;                  /* 0 for a cgroup's monitor */
	unsigned users;
	void *state; /* its meter's */
};

struct monitor_tree {
	struct monitor *root;
	struct map by_cgroup;
	struct map by_pid;
};

struct meter;

/* All are called on one thread, which may block. */
struct meter_operations {
	/*
	 * The monitor is in the tree during the call; the root is the first. After a failure it is
	 * taken out, what it would have watched stays its ancestor's, and it is tried again at each
	 * reading.
	 */
	int (*start)(struct meter *meter, struct monitor *monitor, struct hc_error *error);
	/* It has had its last reading and has left the tree. Frees its `state`. */
	void (*stop)(struct meter *meter, struct monitor *monitor);
	/* Puts each series of each monitor, with `last` set where monitor_is_ending(). */
	void (*read)(struct meter *meter, struct readings_writer *writer);
	/* Both may be NULL. attend() is called between readings when descriptor() is readable. */
	int (*descriptor)(const struct meter *meter);
	void (*attend)(struct meter *meter);
	/* Frees the meter, all of whose monitors have been stopped. */
	void (*close)(struct meter *meter);
};

/* The first member of each kind's own struct. It fills in `operations` and zeroes the rest. */
struct meter {
	const struct meter_operations *operations;
	const struct hierarchy *hierarchy;
	struct monitor_tree tree;
	bool is_closing; /* its next reading is the last of every monitor */
};

/* Starts the root monitor. Borrows the hierarchy. Close the meter even after a failure. */
int meter_attach(struct meter *meter, const struct hierarchy *hierarchy, struct hc_error *error);

/* Takes a reading, and then lets go of the monitors that were ending. Prune the hierarchy after. */
void meter_read(struct meter *meter, struct readings_writer *writer);

/* Stops every monitor and frees the meter, which may be NULL. */
void meter_close(struct meter *meter);

/* Adds a user to the monitor of `cgroup`, or of the process `pid` in it. The first starts it. */
struct monitor *monitor_start(struct meter *meter, struct cgroup_node *cgroup, pid_t pid,
			      struct hc_error *error);

/* Takes a user away. With none left it ends at the next reading, unless another comes first. */
void monitor_stop(struct monitor *monitor);

bool monitor_is_ending(const struct meter *meter, const struct monitor *monitor);

/* The monitor of exactly this cgroup, or of this process if `pid` is not 0; or NULL. */
struct monitor *monitor_find(const struct meter *meter, const struct cgroup_node *cgroup,
			     pid_t pid);

/* Who is charged for the process `pid`, which may be 0, in `cgroup`. Never NULL. */
struct monitor *monitor_owner(const struct meter *meter, const struct cgroup_node *cgroup,
			      pid_t pid);

/* NULL for the root. */
struct monitor *monitor_parent(const struct meter *meter, const struct monitor *monitor);
