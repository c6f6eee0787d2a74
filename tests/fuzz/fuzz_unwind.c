/* Unwinding with rules, registers, a stack and a chain that may each hold anything. */
#include "fuzz.h"
#include "unwind/arch.h"
#include "unwind/unwind.h"

#define PAGE 16
#define STACK UINT64_C(0x7ffc00000000)

static const struct rule *next_rule(void *rules, UNUSED uint64_t address)
{
	return reader_bytes(rules, sizeof(struct rule));
}

bool fuzz_one(struct reader input)
{
	struct reader registers = fuzz_part(&input);
	struct reader rules = fuzz_part(&input);
	struct reader stack = fuzz_part(&input);
	struct reader chain = fuzz_part(&input);
	struct unwind_input sample = { .register_mask = reader_u64(&registers),
				       .stack = stack.next,
				       .stack_size = stack.left,
				       .chain = (const uint64_t *)chain.next,
				       .chain_length = chain.left / sizeof(uint64_t) };

	/* The rest is further pages, each with a byte that says whether it is missing. */
	size_t count = input.left / (PAGE + 1);
	const uint8_t *missing = reader_bytes(&input, count);

	sample.pages = (struct stack_pages){ STACK + stack.left, PAGE, count, missing, input.next };
	sample.registers = reader_items(
		&registers, (uint64_t)__builtin_popcountll(sample.register_mask), sizeof(uint64_t));
	return !registers.failed && unwind(&sample, next_rule, &rules) == UNWIND_WHOLE;
}

void fuzz_seeds(void)
{
	const struct rule rules[] = { arch.framed, arch.at_entry, { .flags = RULE_OUTERMOST } };
	const uint64_t stack[] = { STACK + 32, 0x1010, 0x1020, 0, 0, 0x1030 };
	const uint64_t chain[] = { STACK, 0x1010, 0x1030 };
	AUTO_BUFFER struct buffer seed = { 0 };

	buffer_put_u64(&seed, arch.sampled_registers);
	for (int i = 0; i < __builtin_popcountll(arch.sampled_registers); i++)
		buffer_put_u64(&seed, STACK);
	buffer_printf(&seed, FUZZ_SEPARATOR);
	buffer_put(&seed, rules, sizeof(rules));
	buffer_printf(&seed, FUZZ_SEPARATOR);
	buffer_put(&seed, stack, sizeof(stack));
	buffer_printf(&seed, FUZZ_SEPARATOR);
	buffer_put(&seed, chain, sizeof(chain));
	buffer_printf(&seed, FUZZ_SEPARATOR);
	buffer_put(&seed, (char[PAGE + 1]){ 0 }, PAGE + 1);
	fuzz_seed(seed.data, seed.size);
}
