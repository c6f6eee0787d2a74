#include "capture/registers.h"

#include <asm/perf_regs.h>

#define REGISTER(name) (UINT64_C(1) << PERF_REG_X86_##name)

/* A 64-bit kernel does not save the data segment registers, and refuses to sample them. */
const uint64_t unwinding_registers =
	(REGISTER(64_MAX) - 1) & ~(REGISTER(DS) | REGISTER(ES) | REGISTER(FS) | REGISTER(GS));
