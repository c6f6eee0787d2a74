/* The flight recorder: backward rings that nobody reads until a dump, and what names their samples.
 */
#pragma once

#include "perfrecord/record_file.h"
#include "perfrecord/record_target.h"

struct flight;

/* Borrows both arguments. Call it before the events are enabled, and before starting any thread. */
struct flight *flight_new(const struct record_options *options, const struct record_target *target,
			  struct hc_error *error);
void flight_free(struct flight *flight);

/* Call it once the events are mapped. */
int flight_start(struct flight *flight, struct hc_error *error);

/* Keeps up with the tasks. Returns in how many milliseconds to call it again, or -1. */
int flight_tick(struct flight *flight, struct hc_error *error);

/* How many bytes the rings have taken since the last dump that was committed. */
uint64_t flight_pending(const struct flight *flight);

/*
 * Writes what the rings have taken since then, or with `whole` all that they hold, and never pauses
 * them. The next dump repeats it, unless flight_commit() is called first.
 */
int flight_dump(struct flight *flight, bool whole, struct record_file *file,
		struct hc_error *error);
void flight_commit(struct flight *flight);
