/* History's waits: names the entries of the collector, and writes them into the chunk builder's
 * chunk. */
#pragma once

#include "sampling/chunk_builder.h"

struct wait_resolver;

/* Borrows the chunk builder. `anchor` is the id of the cgroup that the samples come from. */
struct wait_resolver *wait_resolver_start(struct chunk_builder *builder, uint64_t anchor,
					  uint64_t threshold_ns, struct hc_error *error);

/* All of these do nothing for NULL, which is history without waits. */
void wait_resolver_free(struct wait_resolver *wait_resolver);
void wait_resolver_set_anchor(struct wait_resolver *wait_resolver, uint64_t anchor);

/* Call it after each chunk_builder_read(). */
void wait_resolver_read(struct wait_resolver *wait_resolver);

/* Readable when wait_resolver_read() should not be put off; -1 for NULL. */
int wait_resolver_descriptor(const struct wait_resolver *wait_resolver);

/* Writes the period that ends now. Call it before chunk_builder_cut(), or it goes into the next
 * chunk. */
void wait_resolver_close_period(struct wait_resolver *wait_resolver);

/* Whether any entry is still waiting for its names. */
bool wait_resolver_is_waiting(const struct wait_resolver *wait_resolver);
