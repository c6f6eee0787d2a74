#include "unwind/frame_state.h"

#include <stdlib.h>

#include "unwind/arch.h"

#define WORD 8
#define LOST (-1)
#define DEEPEST (1 << 30)
#define FRAME_POINTER arch.restored[RULE_FRAME_POINTER]

/* How far below the CFA `base` + `amount` lies. False if that is unknown. */
static bool find_distance(const struct frame_state *state, unsigned base, int32_t amount,
			  int64_t *distance)
{
	int32_t start = base == arch.stack_pointer ? state->stack_pointer
			: base == FRAME_POINTER    ? state->frame_pointer
						   : 0;

	*distance = (int64_t)start - amount;
	return start && llabs(*distance) < DEEPEST;
}

static int32_t *saved_place(struct frame_state *state, unsigned number)
{
	for (size_t i = RULE_FRAME_POINTER; i < RULE_REGISTER_COUNT; i++)
		if (arch.restored[i] == number)
			return &state->saved[i];
	return NULL;
}

static void overwrite(struct frame_state *state, unsigned number)
{
	int32_t *place = saved_place(state, number);

	if (place && !*place)
		*place = LOST;
	if (number == FRAME_POINTER)
		state->frame_pointer = 0;
	if (number == arch.stack_pointer)
		state->stack_pointer = 0;
}

/* What lies beyond the stack pointer is not in a sample's copy. */
static void store(struct frame_state *state, unsigned number, int64_t distance)
{
	int32_t *place = saved_place(state, number);

	if (distance <= WORD || distance > state->stack_pointer)
		return;
	if (place && !*place)
		*place = (int32_t)distance;
	if (state->is_realigned && !state->saved_cfa && number + 1 == state->cfa_register)
		state->saved_cfa = (int32_t)distance;
}

static void load(struct frame_state *state, unsigned number, int64_t distance)
{
	int32_t *place = saved_place(state, number);
	bool restores = place && *place > 0 && *place == distance;

	overwrite(state, number);
	if (restores)
		*place = 0;
}

/* A register whose place is given up has been restored, or was pushed only to align the stack. */
static bool move_stack_pointer(struct frame_state *state, int64_t distance)
{
	for (size_t i = 0; i < RULE_REGISTER_COUNT; i++)
		if (state->saved[i] > distance)
			state->saved[i] = 0;
	state->stack_pointer = (int32_t)distance;
	return distance >= WORD && distance < DEEPEST;
}

static bool push(struct frame_state *state, const struct instruction *instruction)
{
	if (state->stack_pointer) {
		if (!move_stack_pointer(state, state->stack_pointer + WORD))
			return false;
		store(state, instruction->operand, state->stack_pointer);
	} else if (instruction->base + 1 == state->cfa_register && instruction->amount == -WORD &&
		   !state->is_realigned) {
		state->is_realigned = true;
		return move_stack_pointer(state, WORD);
	}
	return true;
}

static bool pop(struct frame_state *state, unsigned number)
{
	load(state, number, state->stack_pointer);
	return !state->stack_pointer || move_stack_pointer(state, state->stack_pointer - WORD);
}

static bool set(struct frame_state *state, unsigned number, unsigned base, int32_t amount)
{
	int64_t distance;
	bool is_known = find_distance(state, base, amount, &distance);

	if (number == arch.stack_pointer && state->is_realigned &&
	    base + 1 == state->cfa_register) {
		*state = FRAME_AT_ENTRY;
		return move_stack_pointer(state, -(int64_t)amount);
	}
	overwrite(state, number);
	if (is_known && number == arch.stack_pointer)
		return move_stack_pointer(state, distance);
	if (is_known && number == FRAME_POINTER)
		state->frame_pointer = (int32_t)distance;
	else if (is_known && distance == 0 && !state->is_realigned)
		state->cfa_register = (uint16_t)(number + 1);
	return true;
}

static bool apply_effect(struct frame_state *state, const struct instruction *instruction)
{
	unsigned operand = instruction->operand;
	int64_t distance;

	if (!find_distance(state, instruction->base, instruction->amount, &distance))
		distance = 0;
	switch (instruction->effect) {
	case EFFECT_PUSH:
		return push(state, instruction);
	case EFFECT_POP:
		return pop(state, operand);
	case EFFECT_SET:
		return set(state, operand, instruction->base, instruction->amount);
	case EFFECT_LEAVE:
		return set(state, arch.stack_pointer, FRAME_POINTER, 0) &&
		       pop(state, FRAME_POINTER);
	case EFFECT_STORE:
		store(state, operand, distance);
		break;
	case EFFECT_LOAD:
		load(state, operand, distance);
		break;
	case EFFECT_ZERO:
		/* The ABI has a thread's first function clear the frame pointer, unsaved. */
		if (operand == FRAME_POINTER && state->stack_pointer == WORD)
			*state = (struct frame_state){ .is_outermost = true };
		else
			overwrite(state, operand);
		break;
	case EFFECT_NONE:
		break;
	}
	return true;
}

bool frame_state_step(struct frame_state *state, const struct instruction *instruction)
{
	uint16_t cfa_register = state->cfa_register;

	if (state->is_outermost)
		return true;
	if (!apply_effect(state, instruction))
		return false;
	for (uint32_t rest = instruction->written; rest; rest &= rest - 1)
		overwrite(state, (unsigned)__builtin_ctz(rest));
	/* Only the very next instruction can begin to realign the stack. */
	if (cfa_register && !state->is_realigned &&
	    (state->stack_pointer || state->frame_pointer || !instruction->written))
		state->cfa_register = 0;
	return true;
}

bool frame_state_is_lost(const struct frame_state *state)
{
	return !state->stack_pointer && !state->frame_pointer && !state->is_outermost &&
	       (!state->cfa_register || state->is_realigned);
}

bool frame_state_is_framed(const struct frame_state *state)
{
	return state->frame_pointer == 2 * WORD && state->saved[RULE_FRAME_POINTER] == 2 * WORD;
}

static bool uses_frame_pointer(const struct frame_state *state)
{
	return frame_state_is_framed(state) || !state->stack_pointer;
}

bool frame_state_admits(const struct frame_state *known, const struct frame_state *arriving)
{
	int32_t here = known->saved[RULE_FRAME_POINTER];
	int32_t there = arriving->saved[RULE_FRAME_POINTER];

	return known->is_outermost == arriving->is_outermost &&
	       (here == there || here <= 0 || there <= 0) &&
	       (uses_frame_pointer(known) ? known->frame_pointer == arriving->frame_pointer
					  : known->stack_pointer == arriving->stack_pointer);
}

bool frame_state_rule(const struct frame_state *state, struct rule *rule)
{
	/* A realigned frame lies at no fixed distance from the CFA. */
	struct rule_value top = { state->is_realigned ? FRAME_POINTER : RULE_BASE_CFA, true,
				  state->is_realigned ? 2 * WORD : 0 };

	*rule = arch.at_entry;
	rule->cfa.offset = state->stack_pointer;
	if (uses_frame_pointer(state))
		rule->cfa = (struct rule_value){ FRAME_POINTER, false, state->frame_pointer };
	if (state->is_realigned)
		rule->cfa =
			(struct rule_value){ FRAME_POINTER, true, top.offset - state->saved_cfa };
	for (size_t i = 0; i < RULE_REGISTER_COUNT; i++) {
		int32_t distance = i == RULE_PC ? WORD : state->saved[i];

		if (distance == LOST)
			rule->caller[i].base = NO_REGISTER;
		else if (distance)
			rule->caller[i] =
				(struct rule_value){ top.base, true, top.offset - distance };
	}
	rule->flags = state->is_outermost            ? RULE_OUTERMOST
		      : frame_state_is_framed(state) ? RULE_FRAMED
						     : 0;
	if (state->is_realigned)
		return frame_state_is_framed(state) && state->saved_cfa;
	return state->is_outermost || state->stack_pointer || state->frame_pointer;
}
