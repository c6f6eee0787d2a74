/*
 * The table of each mapped file, as it was when it was mapped. Decides when a file must be looked
 * at, and what to forget. Nothing here blocks.
 */
#pragma once

#include "base/units.h"
#include "elf/symbol_table.h"
#include "symbols/cache/table_cache.h"

/* How long after its last sample a binary counts as in use. */
#define BINARIES_IN_USE (30 * SECOND)

/* Each is shared among services. */
struct binaries_limits {
	uint64_t idle_bytes; /* of tables in memory, beyond which those not in use are dropped */
	uint64_t max_bytes;  /* the same, for those in use as well */
	size_t max_files;
};

#define BINARIES_LIMITS ((struct binaries_limits){ 64 * MIB, 512 * MIB, 4096 })

struct binaries;

/* Call it before starting any thread. Borrows the account. */
struct binaries *binaries_new(const struct table_cache_options *cache,
			      struct binaries_limits limits, struct name_account *account,
			      struct hc_error *error);
void binaries_free(struct binaries *binaries);

/* Takes in finished loads, and forgets files until the limits hold. */
void binaries_update(struct binaries *binaries, uint64_t now);

/* Borrowed, to ask how it is doing. */
struct loader *binaries_loader(const struct binaries *binaries);

void binaries_notice(struct binaries *binaries, const struct mapping *mapping,
		     const struct mapping_owner *owner);

/* What is known of a mapping's file. */
struct binary_answer {
	const struct symbol_table *table; /* borrowed until the next update; or NULL */
	enum code_state state;            /* unless it is CODE_READ, the table lacks some or all */
};

/*
 * `owner` had the mapping at `time`. Returns false while a load is under way that may give a better
 * answer.
 */
bool binaries_find(struct binaries *binaries, const struct mapping *mapping,
		   const struct mapping_owner *owner, uint64_t time, struct binary_answer *answer);
