#include "unwind/arch.h"

#include <asm/perf_regs.h>
#include <elf.h>
#include <ucontext.h>

#include "base/macros.h"
#include "unwind/rule_map.h"

/* In DWARF's order. */
enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	RIP = 16
};

#define STUB_SIZE 16

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BND "\xf2"
#define JMP_THROUGH_SLOT "\xff\x25"
#define PUSH_SLOT "\xff\x35"
#define PUSH_CONSTANT "\x68"
#define MOV_CONSTANT_R11 "\x41\xbb" /* how mold passes an entry's number */

#define SAVED_BY_KERNEL(name) offsetof(ucontext_t, uc_mcontext.gregs[REG_##name])
#define REGISTER(perf_name, number) [PERF_REG_X86_##perf_name] = ((number) + 1)

const struct arch arch = {
	.elf_machine = EM_X86_64,
	.stack_pointer = RSP,
	.restored = { RIP, RBP, RBX }, /* the dynamic linker's resolver keeps its CFA in rbx */
	.sampled_registers = 0xff01ff, /* all but the flags and the segments */
	.dwarf_number = { REGISTER(AX, RAX), REGISTER(BX, RBX), REGISTER(CX, RCX),
			  REGISTER(DX, RDX), REGISTER(SI, RSI), REGISTER(DI, RDI),
			  REGISTER(BP, RBP), REGISTER(SP, RSP), REGISTER(IP, RIP), REGISTER(R8, R8),
			  REGISTER(R9, R8 + 1), REGISTER(R10, R8 + 2), REGISTER(R11, R8 + 3),
			  REGISTER(R12, R8 + 4), REGISTER(R13, R8 + 5), REGISTER(R14, R8 + 6),
			  REGISTER(R15, R8 + 7) },
	.prologue = "\x55\x48\x89\xe5", /* push %rbp; mov %rsp,%rbp */
	.stub_size = STUB_SIZE,
	.at_entry = { .cfa = { RSP, false, 8 },
		      .caller = { { RULE_BASE_CFA, true, -8 },
				  { RBP, false, 0 },
				  { RBX, false, 0 } } },
	.framed = { .cfa = { RBP, false, 16 },
		    .flags = RULE_FRAMED,
		    .caller = { { RULE_BASE_CFA, true, -8 },
				{ RULE_BASE_CFA, true, -16 },
				{ RBX, false, 0 } } },
	.after_signal = { .cfa = { RSP, true, SAVED_BY_KERNEL(RSP) },
			  .flags = RULE_SIGNAL,
			  .caller = { { RSP, true, SAVED_BY_KERNEL(RIP) },
				      { RSP, true, SAVED_BY_KERNEL(RBP) },
				      { RSP, true, SAVED_BY_KERNEL(RBX) } } },
};

/* Steps over `opcode`, if it comes next. */
static bool accept(struct reader *code, const char *opcode)
{
	size_t size = strlen(opcode);

	return code->left >= size && memcmp(code->next, opcode, size) == 0 &&
	       reader_bytes(code, size);
}

static struct rule after_pushing(int words)
{
	struct rule rule = arch.at_entry;

	rule.cfa.offset += 8 * words;
	return rule;
}

uint64_t arch_stub_slot(struct reader code, uint64_t address)
{
	uint64_t end = address + code.left;

	accept(&code, ENDBR64);
	if (accept(&code, MOV_CONSTANT_R11))
		reader_u32(&code);
	accept(&code, BND);
	if (!accept(&code, JMP_THROUGH_SLOT))
		return 0;

	int32_t displacement = (int32_t)reader_u32(&code);

	return code.failed ? 0 : end - code.left + (uint64_t)displacement;
}

/* An entry pushes its number and jumps to the first, which pushes one word more. */
void arch_infer_stubs(struct reader code, uint64_t offset, struct rule_map *rules)
{
	while (code.left) {
		struct reader stub = reader_part(&code, MIN(code.left, STUB_SIZE));
		uint64_t end = offset + stub.left;

		accept(&stub, ENDBR64);
		if (accept(&stub, JMP_THROUGH_SLOT))
			reader_u32(&stub);

		bool first = accept(&stub, PUSH_SLOT);
		bool pushes = (first || accept(&stub, PUSH_CONSTANT)) && reader_bytes(&stub, 4);
		uint64_t pushed = pushes ? end - stub.left : end;
		struct rule before = after_pushing(first);
		struct rule after = after_pushing(first + 1);

		rule_map_add(rules, offset, pushed, &before);
		rule_map_add(rules, pushed, end, &after);
		offset = end;
	}
}
