/*
 * The table of each mapped file, as it was when it was mapped. Decides when a file must be looked
 * at, and what to forget. Nothing here blocks.
 */
#pragma once

#include "base/units.h"
#include "symbols/symbolizer.h"
#include "symbols/table.h"

#define BINARIES_MAX_BYTES (64 * MIB)
#define BINARIES_MAX_FILES 4096

struct binaries;

/* Call it before starting any thread. */
struct binaries *binaries_new(uint64_t max_bytes, size_t max_files, struct hc_error *error);
void binaries_free(struct binaries *binaries);

/* Takes in finished loads, then forgets the files used longest ago until the limits hold. */
void binaries_update(struct binaries *binaries, uint64_t now);

bool binaries_are_loading(const struct binaries *binaries);

void binaries_notice(struct binaries *binaries, const struct mapping *mapping,
		     const struct mapping_owner *owner);

/*
 * Sets `table`, which is borrowed until the next update, or NULL if there is none. `owner` had the
 * mapping at `time`. Returns false while a load is under way that may give a better answer.
 */
bool binaries_find(struct binaries *binaries, const struct mapping *mapping,
		   const struct mapping_owner *owner, uint64_t time, const struct table **table);

/* How many files were needed and could not be had, since the last call. */
uint64_t binaries_take_failures(struct binaries *binaries);

/* As loader_take_hung_path(). */
const char *binaries_take_hung_path(struct binaries *binaries);

/* False once the sandbox has died. */
bool binaries_can_parse(const struct binaries *binaries);
