/* Adds samples to a flame's tree and cells as they are read, so that memory stays within limits. */
#pragma once

#include "analysis/flame/flame.h"
#include "scan/interner.h"

struct thread_cache {
	uint32_t node;
	uint32_t cgroup;
};

/* A stack of the chunk, below a thread's node. */
struct stack_end {
	uint32_t thread;
	uint32_t stack;
	/* Not part of the key. */
	uint32_t node;
};

/* The state of the analysis in flame_scan.c. */
struct flame_adder {
	struct flame *flame;
	struct flame_side *side;
	const struct source *source;
	bool is_side; /* of a comparison */
	bool grows;   /* its end is not known yet */
	struct keys keys;
	struct steps units;                /* of which the timeline's steps are made */
	struct time_step unit;             /* of the last sample */
	ROW_SET(struct flame_cell) recent; /* yet to join the side's */
	size_t cells_at_fold;              /* how many the last fold left */
	struct interner names;

	/* The chunk at hand. In these arrays, ROW_NONE stands for "not looked at". */
	const struct chunk *chunk;
	ARRAY(uint32_t) events;
	ARRAY(uint32_t) frames;
	ARRAY(struct thread_cache) threads;
	ARRAY(struct stack_end) stacks;          /* each below the first thread that had it */
	ROW_SET(struct stack_end) shared_stacks; /* and below the others */
	ARRAY(uint32_t) path;
};

/* The keys that tell its samples apart. The source sees them, and may sum by them. */
int flame_adder_choose_keys(struct keys *keys, const struct source *source,
			    const struct coverage *expected, struct hc_error *error);

selected_visitor flame_adder_add;

/* Moves the recent cells to the side. False when memory runs out. */
bool flame_adder_flush(struct flame_adder *adder);

void flame_adder_free(void *state);
