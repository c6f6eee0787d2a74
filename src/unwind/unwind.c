#include "unwind/unwind.h"

#include <string.h>

#include "unwind/arch.h"

#define WORD sizeof(uint64_t)
#define BIT(number) (UINT64_C(1) << (number))

/* A frame that seems to lie further up than this was found from a register that held data. */
#define DEEPEST_STACK (UINT64_C(64) << 20)

/* A signal frame keeps its registers up to this far above its base. */
#define SAVED_REGISTERS_SIZE 256

struct walk {
	const struct unwind_input *input;
	uint64_t stack_start;
	uint64_t first_frame_pointer;
	uint64_t values[RULE_BASE_CFA + 1];
	uint64_t known; /* a bit for each of the values */
};

static void load_registers(struct walk *walk)
{
	const uint64_t *next = walk->input->registers;

	walk->known = 0;
	for (uint64_t mask = walk->input->register_mask; mask; mask &= mask - 1, next++) {
		int number = arch.dwarf_number[__builtin_ctzll(mask)] - 1;

		if (number >= 0) {
			walk->values[number] = *next;
			walk->known |= BIT(number);
		}
	}
	walk->stack_start = walk->values[arch.stack_pointer];
	walk->first_frame_pointer = walk->values[arch.restored[RULE_FRAME_POINTER]];
}

uint64_t unwind_register(const struct unwind_input *input, unsigned number)
{
	struct walk walk = { .input = input };

	load_registers(&walk);
	return walk.values[number];
}

static bool read_pages(const struct stack_pages *pages, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - pages->address;
	uint64_t size = pages->count * pages->page_size;

	if (offset >= size || size - offset < WORD || pages->missing[offset / pages->page_size] ||
	    pages->missing[(offset + WORD - 1) / pages->page_size])
		return false;
	memcpy(word, (const char *)pages->bytes + offset, WORD);
	return true;
}

static inline bool read_stack(const struct walk *walk, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - walk->stack_start;

	if (offset >= walk->input->stack_size || walk->input->stack_size - offset < WORD)
		return address >= walk->stack_start &&
		       read_pages(&walk->input->pages, address, word);
	memcpy(word, (const char *)walk->input->stack + offset, WORD);
	return true;
}

static inline bool get(const struct walk *walk, unsigned number, uint64_t *value)
{
	if (number > RULE_BASE_CFA || !(walk->known & BIT(number)))
		return false;
	*value = walk->values[number];
	return true;
}

static inline bool evaluate(const struct walk *walk, const struct rule_value *how, uint64_t *value)
{
	if (!get(walk, how->base, value))
		return false;
	*value += (uint64_t)how->offset;
	return !how->load || read_stack(walk, *value, value);
}

/* Compilers do not record an epilogue's pops: a slot that is off the stack has been restored. */
static inline bool was_popped(const struct walk *walk, const struct rule_value *how)
{
	return how->load && how->base == RULE_BASE_CFA &&
	       walk->values[RULE_BASE_CFA] + (uint64_t)how->offset <
		       walk->values[arch.stack_pointer];
}

/* Makes the registers those of the caller. They are left alone on failure. */
static bool step(struct walk *walk, const struct rule *rule)
{
	uint64_t caller[RULE_REGISTER_COUNT] = { 0 };
	uint64_t known = BIT(arch.stack_pointer);
	uint64_t cfa;

	if (!evaluate(walk, &rule->cfa, &cfa))
		return false;
	cfa += (uint64_t)rule->cfa_addend;
	walk->values[RULE_BASE_CFA] = cfa;
	walk->known |= BIT(RULE_BASE_CFA);

	/* Each frame takes some stack, unless it holds its return address in a register. */
	if (!(rule->flags & RULE_SIGNAL) &&
	    cfa < walk->values[arch.stack_pointer] + (rule->caller[RULE_PC].load ? WORD : 0))
		return false;
	for (size_t i = 0; i < RULE_REGISTER_COUNT; i++) {
		bool found = i != RULE_PC && was_popped(walk, &rule->caller[i])
				     ? get(walk, arch.restored[i], &caller[i])
				     : evaluate(walk, &rule->caller[i], &caller[i]);

		known |= found ? BIT(arch.restored[i]) : 0;
	}
	if (!(known & BIT(arch.restored[RULE_PC])))
		return false;
	for (size_t i = 0; i < RULE_REGISTER_COUNT; i++)
		walk->values[arch.restored[i]] = caller[i];
	walk->values[arch.stack_pointer] = cfa;
	walk->known = known;
	return true;
}

/*
 * Which entry of the kernel's chain is the current frame's return address, or 0. Retracing the
 * kernel's walk through the copy proves that it came by this frame's record, and not by a register
 * that held something else.
 */
static size_t find_in_chain(const struct walk *walk)
{
	const struct unwind_input *input = walk->input;
	uint64_t record = walk->first_frame_pointer;
	uint64_t wanted;
	uint64_t address;

	if (!get(walk, arch.restored[RULE_FRAME_POINTER], &wanted))
		return 0;
	for (size_t i = 1; i < input->chain_length; i++) {
		if (record == wanted)
			return i;
		if (!read_stack(walk, record + WORD, &address) || address != input->chain[i] ||
		    !read_stack(walk, record, &record))
			return 0;
	}
	return 0;
}

/* Whether the frame that step() failed to leave ends beyond the copy. */
static bool ends_past_copy(const struct walk *walk, const struct rule *rule)
{
	uint64_t base;
	uint64_t word;

	if (!get(walk, rule->cfa.base, &base))
		return false;

	uint64_t offset = base + (uint64_t)rule->cfa.offset - walk->stack_start;

	uint64_t end = offset + (rule->cfa.load ? SAVED_REGISTERS_SIZE : 0);

	return offset < DEEPEST_STACK && end > walk->input->stack_size &&
	       !read_pages(&walk->input->pages, walk->stack_start + end - WORD, &word);
}

/* The chain holds for as long as each function in it keeps a frame pointer. */
static enum unwind_end follow_chain(const struct walk *walk, const struct rule *rule,
				    unwind_visitor *visit, void *context)
{
	enum unwind_end end = ends_past_copy(walk, rule) ? UNWIND_PAST_COPY : UNWIND_BAD_FRAME;

	for (size_t i = find_in_chain(walk);
	     i > 0 && i < walk->input->chain_length && (rule->flags & RULE_FRAMED); i++)
		if (!(rule = visit(context, walk->input->chain[i] - 1)))
			return UNWIND_REFUSED;
	return rule->flags & RULE_OUTERMOST ? UNWIND_WHOLE : end;
}

enum unwind_end unwind(const struct unwind_input *input, unwind_visitor *visit, void *context)
{
	struct walk walk = { .input = input };
	bool interrupted = true;
	uint64_t pc;

	load_registers(&walk);
	if (!(walk.known & BIT(arch.stack_pointer)))
		return UNWIND_BAD_FRAME;
	while (get(&walk, arch.restored[RULE_PC], &pc)) {
		const struct rule *rule = visit(context, interrupted ? pc : pc - 1);

		if (input->reached)
			*input->reached = walk.values[arch.stack_pointer];
		if (!rule || (rule->flags & RULE_OUTERMOST))
			return rule ? UNWIND_WHOLE : UNWIND_REFUSED;
		if (!step(&walk, rule))
			return follow_chain(&walk, rule, visit, context);
		interrupted = rule->flags & RULE_SIGNAL;
	}
	return UNWIND_BAD_FRAME;
}
