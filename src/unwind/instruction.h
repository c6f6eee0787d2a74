/* One machine instruction, reduced to where it leads and what it does to the stack. */
#pragma once

#include "base/reader.h"

enum instruction_flow {
	FLOW_NEXT,
	FLOW_PADDING, /* it does nothing */
	FLOW_CALL,
	FLOW_BRANCH, /* to the target, or on */
	/* None of the rest leads to the next instruction. */
	FLOW_JUMP,
	FLOW_COMPUTED_JUMP, /* a switch, or a tail call through a pointer */
	FLOW_RETURN,        /* or a tail call through the GOT */
	FLOW_SIGNAL_RETURN, /* the whole trampoline counts as one instruction */
	FLOW_TRAP,
};

enum instruction_effect {
	EFFECT_NONE,
	EFFECT_PUSH, /* of `operand`; if that is none, perhaps of the word at `base` + `amount` */
	EFFECT_POP,
	EFFECT_SET,   /* `operand` = `base` + `amount` */
	EFFECT_STORE, /* of `operand` at `base` + `amount` */
	EFFECT_LOAD,
	EFFECT_ZERO,
	EFFECT_LEAVE,
};

#define NO_REGISTER 31

/* Registers have DWARF's numbers. */
struct instruction {
	uint8_t size; /* at most 15 */
	uint8_t operand;
	uint8_t base;
	enum instruction_flow flow;
	enum instruction_effect effect;
	int32_t amount;
	uint32_t written; /* a bit for each register that it sets, other than by its effect */
	uint64_t target;  /* 0 unless the instruction holds it */
};

/* Decodes the start of `code`, which lies at `address`. False if that is no instruction. */
bool instruction_decode(struct reader code, uint64_t address, struct instruction *instruction);
