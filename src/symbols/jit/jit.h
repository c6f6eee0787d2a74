/*
 * The names of compiled-at-run-time code in live processes. Decides when a process's map file must
 * be read, whether a sample should wait for that, and what to forget. Nothing here blocks.
 */
#pragma once

#include "base/clock.h"
#include "base/units.h"
#include "symbols/name_account.h"

/* Both are shared among services. */
#define JIT_MAX_BYTES (64 * MIB)
#define JIT_MAX_PROCESSES 4096

/* A name is given without a new reading only to a sample at most this much later than the last. */
#define JIT_FRESHNESS (100 * MILLISECOND)

/* How long after it first runs the line for some code may be written. */
#define JIT_GRACE (300 * MILLISECOND)

struct jit;

/* Whether it is memory of the kind that a compiler writes code into. */
bool jit_may_own(const struct mapped_file *file);

/* Tells one program from every other, whether it had the same pid or not. */
uint64_t jit_key(const struct mapping_owner *owner);

/* Borrows the account. `max_bytes` is for the names in memory. */
struct jit *jit_new(struct name_account *account, uint64_t max_bytes, struct hc_error *error);
void jit_free(struct jit *jit);

/* Takes in finished readings, and forgets idle processes and code that had gone by `horizon`. */
void jit_update(struct jit *jit, uint64_t now, uint64_t horizon);

/* Tells of a process that has mapped such memory, so that it is found before it can end. */
void jit_notice(struct jit *jit, const struct mapping_owner *owner);

/*
 * Sets the location's state, and its symbol if it has one, which is borrowed until the next update.
 * Returns false if asking again later may give a better answer.
 */
bool jit_find(struct jit *jit, const struct mapping_owner *owner, uint64_t address, uint64_t time,
	      struct location *location);
