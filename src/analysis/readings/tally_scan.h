/* Building tallies in a scan. `events` in the selection picks measures, and `pids` task monitors.
 */
#pragma once

#include "analysis/readings/tally.h"
#include "scan/scan.h"

/* How long before a range a level may have been read, and still hold in it. */
#define TALLY_HORIZON_NS (CHUNK_FULL_READING_NS + SOURCE_LATENESS_NS)

/* Returns its entry, or NULL. */
struct scan_entry *tally_scan(struct scan *scan, struct tally *tally,
			      const struct selection *selection);

/* Fills in that entry's tally with what has been read so far. False when memory runs out. */
bool tally_scan_update(struct scan_entry *entry);

/* Borrows the tally for the call. Returns 0 to go on, or -1 with `error` set. */
typedef int tally_visitor(const struct tally *tally, void *context, struct hc_error *error);

/* A tally for each `step_ns` from the start of the range, but for steps with nothing recorded. */
void tally_scan_steps(struct scan *scan, const struct selection *selection, int64_t step_ns,
		      tally_visitor *visit, void *context);

/* For others who use readings: makes a want one for all that a tally of its range needs. */
void tally_want_readings(struct want *want);

/* One that ended before the range is wanted too, since an earlier listing shows it alive. */
bool tally_wants_series(const struct selection *selection, const struct chunk *chunk,
			const struct chunk_series *series);
