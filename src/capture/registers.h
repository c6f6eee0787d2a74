/* What differs between architectures when sampling. */
#pragma once

#include <stdint.h>

/* The `sample_regs_user` to ask for with a stack copy: all that unwinding rules may refer to. */
extern const uint64_t unwinding_registers;

enum {
	CALLING_REGISTER_COUNT = 7
};

/* The numbers of the register that holds a function's result, then those of its arguments. */
extern const uint8_t calling_registers[CALLING_REGISTER_COUNT];
