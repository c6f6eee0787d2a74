/* Where in a binary a function begins, for a probe to be put there. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* `name` is as in the symbol table. Forks the sandbox, so call it before starting any thread. */
int function_offset_find(const char *path, const char *name, uint64_t *offset,
			 struct hc_error *error);
