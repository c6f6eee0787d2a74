/* Writes chunks to the store on a thread of its own, so that a slow disk holds up no ring. */
#pragma once

#include "chunk/chunk.h"
#include "history/history.h"

struct archiver;

/* Borrows the options. */
struct archiver *archiver_open(const struct history_options *options, struct hc_error *error);

/*
 * Takes over the chunk. One that cannot be written waits, as store/write_queue.h says.
 * `complete_until` is published once it is in the store.
 */
void archiver_submit(struct archiver *archiver, struct chunk *chunk, uint64_t complete_until);

/* Says how much of max-size other files take, which the store makes room for with its next chunk.
 */
void archiver_lend(struct archiver *archiver, uint64_t size);

/* Whether the store would like to begin a new segment. */
bool archiver_wants_census(struct archiver *archiver);

/* Fails once the store's directory has been removed, which no waiting mends. */
int archiver_check(const struct archiver *archiver, struct hc_error *error);

/* Writes what is queued, seals the store and frees the archiver, which may be NULL. */
int archiver_close(struct archiver *archiver, struct hc_error *error);
