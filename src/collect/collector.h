/*
 * The one way in for a signal. A collector turns something that the kernel knows into rows of a
 * chunk, once a period. It defines a struct collector_type in its folder, and has a row in the
 * table of collect/all/collectors.c.
 */
#pragma once

#include "monitor/readings_writer.h"
#include "monitor/rules.h"

struct chunk_builder;

enum collector_thread {
	/* Between passes over the rings, so it must never block. It can name tasks and stacks. */
	ON_SAMPLING_THREAD,
	/* It may block, and hears of cgroups as they come and go. Live `stat` runs these too. */
	ON_READINGS_THREAD,
};

enum cgroup_change {
	CGROUP_FOUND, /* it was there at the start */
	CGROUP_MADE,
	CGROUP_RAN,       /* since the last period */
	CGROUP_POPULATED, /* its first task came, or its last left and it may soon be removed */
};

/* All is borrowed, and outlives the collectors. */
struct collector_settings {
	const char *scope;          /* a cgroup pattern; NULL to count only what the rules name */
	const char *resctrl;        /* where it is mounted; NULL for the usual place */
	uint64_t wait_threshold_ns; /* 0 for no waits */
	/* Hears of what an operator should know but does not stop the recording. May be NULL. */
	void (*notify)(const char *message, void *context);
	void *context;

	/* On the sampling thread. */
	struct chunk_builder *builder;
	uint64_t anchor; /* the id of the cgroup that the samples come from. It may change */

	/* On the readings thread. */
	struct hierarchy *hierarchy;
	const monitor_rules *rules; /* they may change */
};

/* `self` is what open() returned. Each function after close() may be NULL. */
struct collector_type {
	enum collector_thread thread;
	/* If open() fails, the log gets this and the error, and each period gets this loss. */
	const char *failure;
	enum loss_kind failure_loss;

	void *(*open)(const struct collector_settings *settings, struct hc_error *error);
	/* Ends a period: adds its rows and losses to `period->chunk`. */
	void (*collect)(void *self, struct readings_writer *period);
	void (*close)(void *self);

	bool (*is_wanted)(const struct collector_settings *settings);
	/* Is called at each wake-up of its thread, which wakes when the descriptor is readable. */
	void (*poll)(void *self);
	int (*descriptor)(const void *self);
	/* Whether it holds rows back, as for their names. They are then polled for. */
	bool (*is_waiting)(const void *self);

	/* The rules are about to become these. One more period is collected under the old ones. */
	int (*prepare)(void *self, const monitor_rules *rules, struct hc_error *error);
	/* The settings have changed. After a failure, all that can work does. */
	int (*reconfigure)(void *self, struct hc_error *error);

	/* On the readings thread. Parents are added first. */
	void (*notice_cgroup)(void *self, struct cgroup_node *cgroup, enum cgroup_change change);
};
