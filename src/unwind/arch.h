/* All that unwinding needs to know of the processor. One file implements it for each. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/reader.h"
#include "unwind/rule.h"

struct rule_map;

struct arch {
	uint16_t elf_machine;
	uint16_t stack_pointer; /* in DWARF's numbering, like the next */
	uint16_t restored[RULE_REGISTER_COUNT];
	uint64_t sampled_registers; /* what to ask for in sample_regs_user */
	int8_t dwarf_number[64];    /* of each of those bits, plus one */
	uint32_t stub_size;         /* of a PLT entry, where the file does not say */
	const char *prologue;       /* the code that sets up a frame pointer */
	struct rule at_entry;       /* before a function has touched the stack */
	struct rule framed;         /* once it has set up its frame pointer */
	struct rule after_signal;   /* in the trampoline that a handler returns to */
};

extern const struct arch arch;

/* The code of a PLT entry at `address` jumps through this slot of the GOT; 0 if it does not. */
uint64_t arch_stub_slot(struct reader code, uint64_t address);

/* Adds rules for the PLT `code`, which lies at `offset`. */
void arch_infer_stubs(struct reader code, uint64_t offset, struct rule_map *rules);
