/* Option structs that begin with their size, so that callers may be older or newer than we are. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* Copies `given`, which may be NULL. Fields that it lacks are 0; those that we lack must be. */
int options_copy(void *ours, size_t our_size, const void *given, struct hc_error *error);
