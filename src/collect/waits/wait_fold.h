/*
 * Makes one service's entries of a period fewer, by adding up those that are alike: first those
 * that differ only in their thread, then in their stack, then in their waker. The largest groups go
 * first, so that an entry unlike all others stays as it is. No time is lost.
 */
#pragma once

#include "base/array.h"
#include "collect/waits/wait_entry.h"

/* Each holds its stack. */
typedef ARRAY(struct wait_entry) wait_entry_list;

/* Folds until they take about `allowance` bytes to store, or none are alike. Returns the bytes. */
int64_t wait_fold(wait_entry_list *entries, int64_t allowance, uint64_t service,
		  struct wait_stacks *stacks);
