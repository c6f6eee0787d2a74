/* The kernel's catalogue of tracepoints. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/*
 * A descriptor of tracefs' root, or -1. Where it is not mounted this makes a mount that is attached
 * nowhere and ends with the descriptor, so that the host's mount table stays as it was.
 */
int tracefs_open(struct hc_error *error);

/* `name` is "SYSTEM:EVENT". Returns 0 to go on, or -1 with `error` set. */
typedef int tracepoint_visitor(const char *name, uint64_t id, void *context,
			       struct hc_error *error);

/* Visits the tracepoints that match both globs, in order of name. Returns how many, or -1. */
int tracefs_find(const char *system_glob, const char *event_glob, tracepoint_visitor *visit,
		 void *context, struct hc_error *error);
