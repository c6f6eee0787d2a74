/* Writes chunks to the store on a thread of its own, so that a slow disk holds up no ring. */
#pragma once

#include "chunk/chunk.h"
#include "history/history_options.h"

struct store_thread;

/* Borrows the options. */
struct store_thread *store_thread_open(const struct history_options *options,
				       struct hc_error *error);

/*
 * Takes over the chunk. One that cannot be written waits, as store/write_queue.h says.
 * `complete_until` is published once it is in the store.
 */
void store_thread_submit(struct store_thread *store_thread, struct chunk *chunk,
			 uint64_t complete_until);

/* Says how much of max-size other files take, which the store makes room for with its next chunk.
 */
void store_thread_lend(struct store_thread *store_thread, uint64_t size);

/* Whether the store would like to begin a new segment. */
bool store_thread_wants_checkpoint(struct store_thread *store_thread);

/* Fails once the store's directory has been removed, which no waiting mends. */
int store_thread_check(const struct store_thread *store_thread, struct hc_error *error);

/* Writes what is queued, seals the store and frees the store thread, which may be NULL. */
int store_thread_close(struct store_thread *store_thread, struct hc_error *error);
