#include "capture/registers.h"

#include <asm/perf_regs.h>

#define REGISTER(name) (UINT64_C(1) << PERF_REG_X86_##name)

/* A 64-bit kernel does not save the data segment registers, and refuses to sample them. */
const uint64_t unwinding_registers =
	(REGISTER(64_MAX) - 1) & ~(REGISTER(DS) | REGISTER(ES) | REGISTER(FS) | REGISTER(GS));

const uint8_t calling_registers[CALLING_REGISTER_COUNT] = {
	PERF_REG_X86_AX, PERF_REG_X86_DI, PERF_REG_X86_SI, PERF_REG_X86_DX,
	PERF_REG_X86_CX, PERF_REG_X86_R8, PERF_REG_X86_R9,
};
