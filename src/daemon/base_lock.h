/* Taking a base for one daemon alone. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Opens the base. A missing one is made, with its parents, except under perf's rules. */
int base_lock_directory(const char *base, bool as_perf, struct hc_error *error);

/*
 * Takes the lock that perf's daemon takes, writes this process's id in it, and returns the
 * descriptor that holds it. A child does not inherit the lock.
 */
int base_lock_take(int directory, const char *base, bool as_perf, struct hc_error *error);
