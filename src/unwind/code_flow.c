#include "unwind/code_flow.h"

#include "base/units.h"
#include "unwind/arch.h"

#define MAX_CODE (64 * MIB)
#define MAX_STATES (1 << 24)
#define STEPS_PER_BYTE 4
#define STACK_ALIGNMENT 16

struct code_cell {
	uint32_t state : 25; /* before the instruction here: a row of the states plus one, or 0 */
	uint32_t size : 4;
	uint32_t is_entry : 1;
	uint32_t is_settled : 1; /* by a function that was followed earlier */
};

static bool is_filler(const struct instruction *instruction)
{
	return instruction->flow == FLOW_PADDING || instruction->flow == FLOW_TRAP;
}

static bool decode(const struct code_stretch *stretch, uint64_t at, struct instruction *instruction)
{
	return instruction_decode(reader_from(stretch->code, at), stretch->address + at,
				  instruction);
}

static void decode_or_skip(const struct code_stretch *stretch, uint64_t at,
			   struct instruction *instruction)
{
	if (!decode(stretch, at, instruction))
		*instruction = (struct instruction){ .size = 1, .flow = FLOW_TRAP };
}

static uint64_t skip_filler(const struct code_stretch *stretch, uint64_t at)
{
	struct instruction instruction;

	while (decode(stretch, at, &instruction) && is_filler(&instruction))
		at += instruction.size;
	return at;
}

void code_flow_add(struct code_flow *flow, uint64_t address, uint64_t offset, struct reader code)
{
	code.left = MIN(code.left, MAX_CODE - flow->size);

	struct code_stretch stretch = { address, offset, code, NULL };

	if (address < flow->end || skip_filler(&stretch, 0) + 1 >= code.left)
		return;
	flow->end = address + code.left;
	flow->size += code.left;
	stretch.cells = calloc(code.left, sizeof(*stretch.cells));
	if (!stretch.cells || !array_append(&flow->stretches, stretch)) {
		free(stretch.cells);
		flow->failed = true;
	}
}

static const struct code_stretch *find_stretch(const struct code_flow *flow, uint64_t address)
{
	size_t after = array_upper_bound(&flow->stretches, address, address);
	const struct code_stretch *stretch = after ? &flow->stretches.items[after - 1] : NULL;

	return stretch && address - stretch->address < stretch->code.left ? stretch : NULL;
}

void code_flow_add_entry(struct code_flow *flow, uint64_t address)
{
	const struct code_stretch *stretch = find_stretch(flow, address);

	if (stretch)
		stretch->cells[address - stretch->address].is_entry = true;
}

static bool ends_function(const struct code_stretch *stretch, uint64_t at)
{
	uint64_t next = skip_filler(stretch, at);

	return next >= stretch->code.left || stretch->cells[next].is_entry;
}

struct call {
	uint64_t target;
	uint64_t after; /* the address that it returns to */
};

/* What is called is a function. If another one follows some call of it, then it never returns. */
static void find_callees(struct code_flow *flow)
{
	AUTO_ARRAY ARRAY(struct call) calls = { 0 };
	struct instruction instruction;

	array_for_each(stretch, &flow->stretches)
		for (uint64_t at = 0; at < stretch->code.left; at += instruction.size) {
			decode_or_skip(stretch, at, &instruction);

			struct call call = { instruction.target,
					     stretch->address + at + instruction.size };

			/* A call of the next instruction only asks for its address. */
			if (instruction.flow != FLOW_CALL || !call.target ||
			    call.target == call.after)
				continue;
			code_flow_add_entry(flow, call.target);
			flow->failed |= !array_append(&calls, call);
		}
	array_for_each(call, &calls) {
		const struct code_stretch *stretch = find_stretch(flow, call->after - 1);

		if (stretch && ends_function(stretch, call->after - stretch->address))
			flow->failed |= !map_put(&flow->endless, call->target, flow);
	}
}

static const struct frame_state *state_of(const struct code_flow *flow, struct code_cell cell)
{
	return &flow->states.items[cell.state - 1];
}

/* A return or a tail call. False if the frame is still there. */
static bool leave(struct code_flow *flow, const struct frame_state *state)
{
	bool is_gone = state->stack_pointer == FRAME_AT_ENTRY.stack_pointer;

	flow->is_confirmed |= is_gone;
	return is_gone || (!state->stack_pointer && !state->is_outermost);
}

/*
 * The callee may still be one that never returns, and then what follows is another function or
 * another branch. That shows as a contradiction, by the next call at the latest, because its stack
 * is not aligned.
 */
static bool follow_call(struct code_flow *flow, uint64_t target, struct code_path after)
{
	const struct code_stretch *stretch = find_stretch(flow, after.address);
	bool is_aligned = after.state.stack_pointer % STACK_ALIGNMENT == 0;

	if (after.is_aligned && !is_aligned && !frame_state_is_framed(&after.state))
		return false;
	flow->has_called = true;
	after.is_aligned = is_aligned;
	if (stretch && !map_get(&flow->endless, target) &&
	    !ends_function(stretch, after.address - stretch->address))
		flow->failed |= !array_append(&flow->returns, after);
	return true;
}

static bool visit(struct code_flow *flow, struct code_cell *cell, const struct frame_state *state,
		  uint8_t size)
{
	const struct code_cell *last = flow->visited.count ? *array_last(&flow->visited) : NULL;
	uint32_t row = last && memcmp(state_of(flow, *last), state, sizeof(*state)) == 0
			       ? last->state - 1U
			       : row_set_intern(&flow->states.set, state);

	if (row >= MAX_STATES || !array_append(&flow->visited, cell))
		return false;
	cell->state = (row + 1) % (2 * MAX_STATES);
	cell->size = size % 16;
	return true;
}

static bool makes_frame(const struct instruction *instruction)
{
	return instruction->effect == EFFECT_PUSH ||
	       (instruction->effect == EFFECT_SET && instruction->operand == arch.stack_pointer &&
		instruction->amount < 0);
}

/* Follows one path to its end, and notes those that leave it. False at a contradiction. */
static bool follow_path(struct code_flow *flow, struct code_path path, bool is_first)
{
	const struct code_stretch *stretch = find_stretch(flow, path.address);
	struct instruction instruction;

	if (!stretch)
		return path.state.is_outermost || leave(flow, &path.state);
	for (uint64_t at; (at = path.address - stretch->address) < stretch->code.left &&
			  !frame_state_is_lost(&path.state);
	     is_first = false) {
		struct code_cell *cell = &stretch->cells[at];

		if (cell->is_entry && !is_first)
			return path.state.is_outermost || leave(flow, &path.state);
		if (cell->state) {
			flow->is_confirmed |= cell->is_settled;
			return frame_state_admits(state_of(flow, *cell), &path.state);
		}
		if (++flow->steps > STEPS_PER_BYTE * flow->size ||
		    !decode(stretch, at, &instruction) ||
		    (path.state.is_outermost && flow->has_called && makes_frame(&instruction)) ||
		    !visit(flow, cell, &path.state, instruction.size) ||
		    !frame_state_step(&path.state, &instruction) ||
		    (path.state.is_outermost && flow->is_supposed))
			return false;
		path.address += instruction.size;
		if (instruction.flow == FLOW_CALL)
			return instruction.target != path.address &&
			       follow_call(flow, instruction.target, path);
		if (instruction.flow == FLOW_RETURN)
			return leave(flow, &path.state);
		if (instruction.target && !frame_state_is_lost(&path.state))
			flow->failed |= !array_append(
				&flow->branches, (struct code_path){ instruction.target, path.state,
								     path.is_aligned });
		if (instruction.flow >= FLOW_JUMP)
			break;
	}
	return true;
}

static void forget_visits(struct code_flow *flow, size_t kept)
{
	while (flow->visited.count > kept)
		flow->visited.items[--flow->visited.count]->state = 0;
}

/* Follows all that `path` leads to without a call. At a contradiction, it leaves no trace. */
static bool follow_between_calls(struct code_flow *flow, struct code_path path, bool is_first)
{
	size_t visited = flow->visited.count;
	size_t returns = flow->returns.count;
	bool was_confirmed = flow->is_confirmed;
	bool agrees = follow_path(flow, path, is_first);

	while (agrees && flow->branches.count)
		agrees = follow_path(flow, flow->branches.items[--flow->branches.count], false);
	if (!agrees) {
		forget_visits(flow, visited);
		flow->branches.count = 0;
		flow->returns.count = returns;
		flow->is_confirmed = was_confirmed;
	}
	return agrees;
}

/*
 * A state that is only supposed must be borne out: by a return, by joining code that is settled,
 * or, for an entry, by a call that finds the stack aligned.
 */
static bool follow_function(struct code_flow *flow, uint64_t address, struct frame_state state,
			    bool is_supposed)
{
	flow->is_supposed = is_supposed;
	flow->is_confirmed = !is_supposed;
	flow->has_called = false;
	flow->returns.count = flow->visited.count = 0;
	if (!follow_between_calls(flow, (struct code_path){ address, state, is_supposed }, true))
		return false;
	flow->is_confirmed |=
		flow->has_called && state.stack_pointer == FRAME_AT_ENTRY.stack_pointer;
	for (size_t i = 0; i < flow->returns.count; i++)
		follow_between_calls(flow, flow->returns.items[i], false);
	if (!flow->is_confirmed)
		forget_visits(flow, 0);
	array_for_each(cell, &flow->visited)
		(*cell)->is_settled = true;
	return flow->is_confirmed;
}

static void follow_entries(struct code_flow *flow, const struct code_stretch *stretch)
{
	for (uint64_t at = 0; at < stretch->code.left; at++)
		if (stretch->cells[at].is_entry && !stretch->cells[at].state)
			follow_function(flow, stretch->address + at, FRAME_AT_ENTRY, false);
}

/* What nothing is seen to lead to is a function called through a pointer, or a case of a switch. */
static void follow_the_rest(struct code_flow *flow, const struct code_stretch *stretch,
			    bool as_cases)
{
	struct frame_state at_switch = FRAME_WITH_POINTER;
	struct instruction instruction;
	bool may_begin = true;

	for (uint64_t at = 0; at < stretch->code.left; at += instruction.size) {
		const struct code_cell *cell = &stretch->cells[at];
		uint64_t address = stretch->address + at;

		decode_or_skip(stretch, at, &instruction);
		if (!cell->state && may_begin && !is_filler(&instruction) &&
		    !follow_function(flow, address, as_cases ? at_switch : FRAME_AT_ENTRY, true) &&
		    as_cases)
			follow_function(flow, address, FRAME_WITH_POINTER, true);
		if (cell->state && instruction.flow == FLOW_COMPUTED_JUMP &&
		    !state_of(flow, *cell)->is_outermost &&
		    state_of(flow, *cell)->stack_pointer != FRAME_AT_ENTRY.stack_pointer)
			at_switch = *state_of(flow, *cell);
		if (instruction.flow != FLOW_PADDING)
			may_begin = instruction.flow == FLOW_CALL || instruction.flow >= FLOW_JUMP;
	}
}

/* A frame is looked up one byte before its return address, for which a trampoline leaves room. */
static void add_trampolines(const struct code_stretch *stretch, struct rule_map *rules)
{
	struct instruction instruction;
	bool has_room = false;

	for (uint64_t at = 0; at < stretch->code.left; at += instruction.size) {
		decode_or_skip(stretch, at, &instruction);
		if (instruction.flow == FLOW_SIGNAL_RETURN)
			rule_map_add(rules, stretch->offset + at - has_room,
				     stretch->offset + at + instruction.size, &arch.after_signal);
		has_room = is_filler(&instruction);
	}
}

static void add_rules(const struct code_flow *flow, const struct code_stretch *stretch,
		      struct rule_map *rules)
{
	for (uint64_t at = 0; at < stretch->code.left;) {
		struct code_cell first = stretch->cells[at];
		uint64_t start = at;
		struct rule rule;

		do
			at += first.state ? stretch->cells[at].size : 1;
		while (at < stretch->code.left && stretch->cells[at].state == first.state);
		if (first.state && frame_state_rule(state_of(flow, first), &rule))
			rule_map_add(rules, stretch->offset + start, stretch->offset + at, &rule);
	}
}

/*
 * Code that a JIT compiler made ahead of time breaks the ABI in ways that cannot be followed, but
 * keeps a frame pointer throughout. Elsewhere the register may be some caller's, which would be
 * skipped.
 */
static bool keeps_frame_pointers(const struct code_flow *flow, const struct code_stretch *stretch)
{
	struct instruction instruction;
	uint64_t calls = 0;
	uint64_t framed = 0;

	for (uint64_t at = 0; at < stretch->code.left; at++)
		if (stretch->cells[at].state && decode(stretch, at, &instruction) &&
		    instruction.flow == FLOW_CALL) {
			calls++;
			framed += frame_state_is_framed(state_of(flow, stretch->cells[at]));
		}
	return framed >= 16 && framed * 10 >= calls * 9;
}

void code_flow_infer(struct code_flow *flow, uint64_t start, struct rule_map *rules)
{
	flow->states.set = row_set_make(sizeof(struct frame_state), sizeof(struct frame_state));
	find_callees(flow);
	array_for_each(stretch, &flow->stretches)
		add_trampolines(stretch, rules);
	rule_map_finish_layer(rules);
	if (start)
		follow_function(flow, start, (struct frame_state){ .is_outermost = true }, false);
	array_for_each(stretch, &flow->stretches)
		follow_entries(flow, stretch);
	array_for_each(stretch, &flow->stretches)
		follow_the_rest(flow, stretch, false);
	array_for_each(stretch, &flow->stretches)
		follow_the_rest(flow, stretch, true);
	array_for_each(stretch, &flow->stretches)
		add_rules(flow, stretch, rules);
	rule_map_finish_layer(rules);
	array_for_each(stretch, &flow->stretches)
		if (keeps_frame_pointers(flow, stretch))
			rule_map_add(rules, stretch->offset, stretch->offset + stretch->code.left,
				     &arch.framed);
	rule_map_finish_layer(rules);
	rules->failed |= flow->failed;
}

void code_flow_free(struct code_flow *flow)
{
	array_for_each(stretch, &flow->stretches)
		free(stretch->cells);
	array_free(&flow->stretches);
	array_free(&flow->branches);
	array_free(&flow->returns);
	array_free(&flow->visited);
	map_free(&flow->endless);
	row_set_free(&flow->states.set);
}

/* A call that never returns cannot be told from one that does, so only a branch leads past one. */
uint64_t code_flow_extent(struct reader code)
{
	struct instruction instruction;
	uint64_t furthest = 0;
	uint64_t sure = 0;
	uint64_t at = 0;

	while (instruction_decode(reader_from(code, at), at, &instruction)) {
		at += instruction.size;
		if (instruction.flow == FLOW_BRANCH &&
		    instruction.target < MIN(at + KIB, code.left))
			furthest = MAX(furthest, instruction.target);
		sure = at;
		if ((instruction.flow == FLOW_CALL || instruction.flow >= FLOW_JUMP) &&
		    at > furthest)
			break;
	}
	return sure;
}
