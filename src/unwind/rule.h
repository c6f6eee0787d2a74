/* How to get from a frame to its caller's: a row of DWARF's table, reduced to what code needs. */
#pragma once

#include <stdint.h>

/* The frame's canonical address (CFA) as a base, beside the registers in DWARF's numbering. */
#define RULE_BASE_CFA 32

/* `base` plus `offset`; with `load`, the word on the stack at that address. */
struct rule_value {
	uint16_t base;
	uint16_t load;
	int32_t offset;
};

/* The caller's registers that are worth restoring: those that a CFA is ever found from. */
enum rule_register {
	RULE_PC,
	RULE_FRAME_POINTER,
	RULE_SPARE,
	RULE_REGISTER_COUNT
};

enum rule_flag {
	RULE_OUTERMOST = 1, /* there is no caller */
	RULE_SIGNAL = 2,    /* the "caller" was interrupted, and may be on another stack */
	RULE_FRAMED = 4,    /* the frame pointer points at this function's own frame record */
};

/* The CFA, which is the caller's stack pointer, is `cfa` plus `cfa_addend`. */
struct rule {
	struct rule_value cfa;
	int32_t cfa_addend;
	uint32_t flags;
	struct rule_value caller[RULE_REGISTER_COUNT];
};
