/* A recording that goes to no file: events, named as they arrive, are handed over in chunks. */
#pragma once

#include "live/live_options.h"

struct live;

/* Events are being recorded when this returns. Borrows `options`. Start no thread before. */
struct live *live_start(const struct live_options *options, struct hc_error *error);
void live_free(struct live *live);

/* The wall-clock time at which it began. */
int64_t live_since(const struct live *live);

/*
 * Waits for at most `wait_ms`, and takes in what has happened; call it every 20 ms or so. `*chunk`
 * becomes a finished chunk, which the caller owns, or NULL. Samples are in order of time from one
 * chunk to the next. Returns 1; or 0, perhaps with a last chunk, once it has ended; or -1.
 */
int live_step(struct live *live, int wait_ms, struct chunk **chunk, struct hc_error *error);

/* Takes back a chunk, to fill its memory again. */
void live_recycle(struct live *live, struct chunk *chunk);
