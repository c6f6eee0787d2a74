/* The kernel's record layouts. The bytes are untrusted, but must be 8-aligned and all there. */
#pragma once

#include <hindcast/record.h>

#include "base/reader.h"

/*
 * Decodes a record of the event with these attributes, leaving `event` NULL. False if it is
 * malformed. A loss begins at its own time: only the records before it can tell more.
 */
bool record_decode(const struct perf_event_attr *attr, const struct perf_event_header *header,
		   struct hc_record *record);

/* Its time alone, quickly; 0 if it has none. */
uint64_t record_time(const struct perf_event_attr *attr, const struct perf_event_header *header);

/* The id of the event that wrote it, or 0. `attr` may be that of any event in its ring or file. */
uint64_t record_id(const struct perf_event_attr *attr, const struct perf_event_header *header);

/* The counts in a sample of an event with PERF_SAMPLE_READ, and the next of them, if any. */
struct reader record_counts(const struct perf_event_attr *attr,
			    const struct perf_event_header *header);
bool record_next_count(const struct perf_event_attr *attr, struct reader *counts, uint64_t *id,
		       uint64_t *value);
