/* History's waits: names the entries of the ledger, and writes them into the scribe's chunk. */
#pragma once

#include "sampling/chunk_builder.h"

struct wait_clerk;

/* Borrows the scribe. `anchor` is the id of the cgroup that the samples come from. */
struct wait_clerk *wait_clerk_start(struct scribe *scribe, uint64_t anchor, uint64_t threshold_ns,
				    struct hc_error *error);

/* All of these do nothing for NULL, which is history without waits. */
void wait_clerk_free(struct wait_clerk *clerk);
void wait_clerk_set_anchor(struct wait_clerk *clerk, uint64_t anchor);

/* Call it after each scribe_read(). */
void wait_clerk_read(struct wait_clerk *clerk);

/* Readable when wait_clerk_read() should not be put off; -1 for NULL. */
int wait_clerk_descriptor(const struct wait_clerk *clerk);

/* Writes the period that ends now. Call it before scribe_cut(), or it goes into the next chunk. */
void wait_clerk_close_period(struct wait_clerk *clerk);

/* Whether any entry is still waiting for its names. */
bool wait_clerk_is_waiting(const struct wait_clerk *clerk);
