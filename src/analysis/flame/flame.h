/*
 * What a flame graph is drawn from: one tree of calls, and its samples by event, cgroup and step
 * of time. A comparison has two sides, which share the tree. render/flame/flame.h draws it.
 */
#pragma once

#include "analysis/profile/profile.h"

enum {
	FLAME_MOST_NODES = 1000000,
	FLAME_MOST_CELLS = 1000000,
	FLAME_MOST_STEPS = 300,
};

/* Past these, the steps are made longer and the rarest stacks are cut short. */
struct flame_limits {
	size_t nodes; /* besides those that stand for what was cut */
	size_t cells; /* of each side */
};

enum flame_kind {
	FLAME_USER,
	FLAME_KERNEL,
	FLAME_GENERATED,
	FLAME_LABEL,    /* not code: the root, a thread's name, or what stands for cut stacks */
	FLAME_RUNNABLE, /* not code either: time that a thread was ready, and had no CPU */
};

/* Names here are numbers of strings, for flame_text(). */
struct flame_frame {
	uint32_t name;
	uint32_t binary; /* without its directory, which differs among containers */
	uint32_t kind;
};

/* Node 0 is the root, and its callees are threads. Each is followed by its callees, by name. */
struct flame_node {
	uint32_t caller;
	uint32_t frame;
};

struct flame_event {
	uint32_t name;
	/* Not part of the key. */
	uint32_t flags; /* as in a chunk */
	uint64_t base_period;
	struct weight weights[2]; /* by side, like the next */
	struct weight truncated_weights[2];
	uint64_t samples;    /* of both sides */
	double truncated[2]; /* by side, the share of its weight in such stacks */
};

struct flame_cgroup {
	uint32_t path;
	uint32_t container;
};

/* The samples whose stacks end at `node`. */
struct flame_cell {
	uint32_t event;
	uint32_t cgroup;
	uint32_t step;
	uint32_t node;
	struct weight weight;
};

struct flame_side {
	struct coverage coverage;
	struct string_pool hosts;
	/* The steps cover what was recorded of the range. */
	int64_t origin;
	int64_t step_ns;
	uint32_t step_count;
	ARRAY(struct flame_cell) cells; /* in order of event, cgroup, step and node */
};

enum {
	FLAME_SUBJECT,
	FLAME_BASELINE
};

struct flame {
	struct flame_limits limits; /* zeros for the usual ones */
	struct flame_side sides[2];
	size_t side_count;
	ROW_SET(struct flame_event) events; /* those with samples */
	ROW_SET(struct flame_cgroup) cgroups;
	ROW_SET(struct flame_frame) frames;
	ROW_SET(struct flame_node) nodes;
	ARRAY(uint64_t) folded; /* by node, while it is built: the period that it has lost */
	struct string_pool strings;
	/* The selectors in words, like "container api", or ROW_NONE: of cgroups, and all the
	 * others. */
	uint32_t cgroup_filter;
	uint32_t other_filter;
	const char *why_empty; /* borrowed, or NULL. Whoever draws it may set this */
};

#define AUTO_FLAME CLEANUP(flame_free)

void flame_free(struct flame *flame);

/* The event to show first: that with the most samples, and time spent blocked only if alone. */
uint32_t flame_main_event(const struct flame *flame);

/* NULL if unknown. */
static inline const char *flame_text(const struct flame *flame, uint32_t string)
{
	return string == ROW_NONE ? NULL : string_pool_get(&flame->strings, string);
}

static inline bool flame_is_off_cpu(const struct flame *flame, uint32_t event)
{
	return strcmp(flame_text(flame, flame->events.items[event].name), OFF_CPU_EVENT) == 0;
}
