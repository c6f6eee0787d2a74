/*
 * Unwinding rules for code that has none, found by following its instructions from each function's
 * entry. A rule is kept only if all paths agree on it, and each return finds the stack as it was at
 * the entry. A zeroed flow is empty.
 */
#pragma once

#include "base/map.h"
#include "unwind/frame_state.h"
#include "unwind/rule_map.h"

struct code_stretch {
	uint64_t address;
	uint64_t offset; /* in the file */
	struct reader code;
	struct code_cell *cells; /* one for each byte */
};

struct code_path {
	uint64_t address;
	struct frame_state state;
	bool is_aligned; /* its calls must find the stack as the ABI says */
};

struct code_flow {
	ARRAY(struct code_stretch) stretches; /* by address, and apart */
	ROW_SET(struct frame_state) states;
	struct map endless; /* the addresses of functions that never return */
	uint64_t end;       /* of the last stretch */
	uint64_t size;
	uint64_t steps;
	/* Of the function that is being followed. */
	ARRAY(struct code_path) branches;
	ARRAY(struct code_path) returns; /* from its calls */
	ARRAY(struct code_cell *) visited;
	bool is_supposed;
	bool is_confirmed;
	bool has_called;
	bool failed;
};

#define AUTO_CODE_FLOW CLEANUP(code_flow_free)

/* First give the code without rules, in order of address. It is borrowed. */
void code_flow_add(struct code_flow *flow, uint64_t address, uint64_t offset, struct reader code);

/* Then say where functions are known to begin. */
void code_flow_add_entry(struct code_flow *flow, uint64_t address);

/* Adds layers to `rules`. `start` is where a process begins, or 0. */
void code_flow_infer(struct code_flow *flow, uint64_t start, struct rule_map *rules);
void code_flow_free(struct code_flow *flow);

/* How much of `code` the function at its start takes up, as far as its branches show. */
uint64_t code_flow_extent(struct reader code);
