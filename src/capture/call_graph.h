/* The ways in which a sample can carry its stack. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

/* A record's size must fit in 16 bits and be a multiple of 8. */
enum {
	LARGEST_STACK_COPY = 65528
};

/*
 * Applies "fp[,DEPTH]", "dwarf[,BYTES]", "lbr" or "no". A depth or a size that `attr` has already
 * stays, since a term beats an option. Leave an event with FIXED_CALL_GRAPH alone.
 */
int call_graph_apply(struct perf_event_attr *attr, const char *mode, struct hc_error *error);
