/* Where in a binary a function begins, for a probe to be put there. */
#pragma once

#include <stdint.h>

#include "process/sandbox.h"

/* Takes a name and one file. */
sandbox_task function_offset_search;

/* `name` is as in the symbol table. Forks the sandbox, so call it before starting any thread. */
int function_offset_find(const char *path, const char *name, uint64_t *offset,
			 struct hc_error *error);
