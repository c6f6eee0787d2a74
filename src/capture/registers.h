/* What differs between architectures when sampling. */
#pragma once

#include <stdint.h>

/* The `sample_regs_user` to ask for with a stack copy: all that unwinding rules may refer to. */
extern const uint64_t unwinding_registers;
