#include "unwind/cfi.h"

#include <dwarf.h>
#include <string.h>

#include "base/macros.h"
#include "unwind/arch.h"

#define NO_BASE UINT64_MAX

/* A value known but for one register: `base` + `offset`, or [`base` + `inner`] + `offset`. */
struct term {
	uint64_t base;
	uint64_t offset;
	uint64_t inner;
	bool loaded;
};

/* Runs a DWARF expression on terms in place of numbers. */
struct machine {
	struct term stack[8];
	size_t depth;
	uint64_t pc;
	bool used_pc;
};

static bool push(struct machine *machine, uint64_t base, uint64_t offset)
{
	if (machine->depth == LENGTH(machine->stack))
		return false;
	machine->stack[machine->depth++] = (struct term){ .base = base, .offset = offset };
	return true;
}

/* The linker's one expression for a whole PLT looks at the low bits of the program counter. */
static bool push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	if (number != arch.restored[RULE_PC])
		return number < RULE_BASE_CFA && push(machine, number, offset);
	machine->used_pc = true;
	return push(machine, NO_BASE, machine->pc + offset);
}

static bool combine(struct machine *machine, uint8_t operation)
{
	if (machine->depth < 2)
		return false;

	struct term right = machine->stack[--machine->depth];
	struct term *left = &machine->stack[machine->depth - 1];

	switch (operation) {
	case DW_OP_plus:
		left->offset += right.offset;
		return right.base == NO_BASE;
	case DW_OP_and:
		left->offset &= right.offset;
		break;
	case DW_OP_ge:
		left->offset = (int64_t)left->offset >= (int64_t)right.offset;
		break;
	case DW_OP_shl:
		left->offset <<= right.offset % 64;
		break;
	default:
		return false;
	}
	return left->base == NO_BASE && right.base == NO_BASE;
}

static bool load(struct machine *machine)
{
	if (!machine->depth || machine->stack[machine->depth - 1].loaded)
		return false;

	struct term *top = &machine->stack[machine->depth - 1];

	*top = (struct term){ .base = top->base, .inner = top->offset, .loaded = true };
	return top->base != NO_BASE;
}

static bool execute(struct machine *machine, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(machine, NO_BASE, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(machine, NO_BASE, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(machine, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(machine, op->number, op->number2);
	case DW_OP_regx:
		return push_register(machine, op->number, 0);
	case DW_OP_call_frame_cfa:
		return push(machine, RULE_BASE_CFA, 0);
	case DW_OP_plus_uconst:
		return push(machine, NO_BASE, op->number) && combine(machine, DW_OP_plus);
	case DW_OP_deref:
		return load(machine);
	case DW_OP_stack_value:
		return true;
	default:
		return combine(machine, op->atom);
	}
}

static bool run(struct machine *machine, const Dwarf_Op *ops, size_t count)
{
	machine->depth = 0;
	for (size_t i = 0; i < count; i++)
		if (!execute(machine, &ops[i]))
			return false;
	return machine->depth > 0;
}

static bool fits(uint64_t number)
{
	return (int64_t)number == (int32_t)number;
}

static bool take_result(const struct machine *machine, struct rule_value *value, int32_t *addend)
{
	const struct term *top = &machine->stack[machine->depth - 1];

	*value = (struct rule_value){ (uint16_t)top->base, top->loaded,
				      (int32_t)(top->loaded ? top->inner : top->offset) };
	*addend = top->loaded ? (int32_t)top->offset : 0;
	return top->base != NO_BASE && fits(top->offset) && fits(top->inner);
}

static bool find_cfa(struct machine *machine, Dwarf_Frame *frame, struct rule *rule)
{
	Dwarf_Op *ops;
	size_t count;

	return dwarf_frame_cfa(frame, &ops, &count) == 0 && run(machine, ops, count) &&
	       take_result(machine, &rule->cfa, &rule->cfa_addend);
}

static bool find_register(struct machine *machine, Dwarf_Frame *frame, enum rule_register which,
			  struct rule *rule)
{
	Dwarf_Op room[3];
	Dwarf_Op *ops;
	size_t count;
	int32_t addend;

	if (dwarf_frame_register(frame, arch.restored[which], room, &ops, &count) < 0)
		return false;
	if (count == 0) {
		rule->caller[which] = (struct rule_value){ .base = arch.restored[which] };
		rule->flags |= which == RULE_PC && ops ? RULE_OUTERMOST : 0;
		return true;
	}

	bool is_address = ops[count - 1].atom != DW_OP_stack_value && ops[0].atom != DW_OP_regx;

	return run(machine, ops, count) && (!is_address || load(machine)) &&
	       take_result(machine, &rule->caller[which], &addend) && addend == 0;
}

static bool is_framed(const struct rule *rule)
{
	return memcmp(&rule->cfa, &arch.framed.cfa, sizeof(rule->cfa)) == 0 &&
	       memcmp(rule->caller, arch.framed.caller, RULE_SPARE * sizeof(*rule->caller)) == 0;
}

bool cfi_rule(Dwarf_Frame *frame, uint64_t address, struct rule *rule, uint64_t *end)
{
	struct machine machine = { .pc = address };
	bool is_signal;

	dwarf_frame_info(frame, NULL, end, &is_signal);
	*rule = (struct rule){ .flags = is_signal ? RULE_SIGNAL : 0 };

	bool good = find_cfa(&machine, frame, rule);

	for (enum rule_register which = 0; good && which < RULE_REGISTER_COUNT; which++)
		good = find_register(&machine, frame, which, rule);
	if (machine.used_pc)
		*end = address + 1;
	if (is_framed(rule))
		rule->flags |= RULE_FRAMED;
	return good;
}
