/* The flight recorder: backward rings, unread until a dump, and what names their samples. */
#pragma once

#include "perfrecord/record_file.h"
#include "perfrecord/record_target.h"

struct backward_rings;

/* Borrows both arguments. Call it before the events are enabled, and before starting any thread. */
struct backward_rings *backward_rings_new(const struct record_options *options,
					  const struct record_target *target,
					  struct hc_error *error);
void backward_rings_free(struct backward_rings *backward);

/* Call it once the events are mapped. */
int backward_rings_start(struct backward_rings *backward, struct hc_error *error);

/* Keeps up with the tasks. Returns in how many milliseconds to call it again, or -1. */
int backward_rings_tick(struct backward_rings *backward, struct hc_error *error);

/* How many bytes the rings have taken since the last dump that was committed. */
uint64_t backward_rings_pending(const struct backward_rings *backward);

/*
 * Writes what the rings have taken since then, or with `whole` all that they hold, and never pauses
 * them. The next dump repeats it, unless backward_rings_commit() is called first.
 */
int backward_rings_dump(struct backward_rings *backward, bool whole, struct record_file *file,
			struct hc_error *error);
void backward_rings_commit(struct backward_rings *backward);
