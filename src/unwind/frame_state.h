/* What a function has done to the stack since its entry, as its instructions show. */
#pragma once

#include "unwind/instruction.h"
#include "unwind/rule.h"

/* Each number is a distance below the CFA, or 0 if there is none. There is no padding. */
struct frame_state {
	int32_t stack_pointer;
	int32_t frame_pointer;
	int32_t saved[RULE_REGISTER_COUNT]; /* the caller's; 0 while in place, and -1 once lost */
	/*
	 * To realign its stack, a function may put the CFA in a register, push the return address
	 * anew, and save that register. The distances are then from the new frame.
	 */
	int32_t saved_cfa;
	uint16_t cfa_register; /* plus one */
	bool is_realigned;
	bool is_outermost;
};

#define FRAME_AT_ENTRY ((struct frame_state){ .stack_pointer = 8 })
#define FRAME_WITH_POINTER                          \
	((struct frame_state){ .frame_pointer = 16, \
			       .saved = { [RULE_FRAME_POINTER] = 16, [RULE_SPARE] = -1 } })

/* Makes it the state after `instruction`. False if no function could do that. */
bool frame_state_step(struct frame_state *state, const struct instruction *instruction);

/* Whether nothing says any longer where the frame is. */
bool frame_state_is_lost(const struct frame_state *state);

/* Whether the frame pointer points at the caller's, with the return address above it. */
bool frame_state_is_framed(const struct frame_state *state);

/* Whether the rule of `known` also holds on a path that arrives with `arriving`. */
bool frame_state_admits(const struct frame_state *known, const struct frame_state *arriving);

/* False if no rule says it. */
bool frame_state_rule(const struct frame_state *state, struct rule *rule);
