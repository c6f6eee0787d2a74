/* What this process is allowed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool has_capability(int capability);

/* The bytes that all its rings may lock, for each online CPU; SIZE_MAX if there is no limit. */
size_t allowance_for_rings(void);

/*
 * `wanted`, a power of two, or the largest one below it that leaves room for two more such rings:
 * a recorder has one for tasks and one for samples, and opens a third before it closes that.
 */
size_t allowance_fit_ring(size_t wanted);
