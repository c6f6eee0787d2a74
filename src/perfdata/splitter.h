/* Cuts bytes into records, which may straddle any two deliveries and need not be aligned. */
#pragma once

#include <linux/perf_event.h>

#include "base/buffer.h"
#include "base/units.h"

#define SPLITTER_ROOM (256 * KIB)

/* The offset of a record that has none, having come through a pipe or out of another record. */
#define NOWHERE UINT64_MAX

/* Room for a copy of any record. */
struct aligned_record {
	uint64_t words[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

/* Start with a zeroed one and set `offset`. The owner frees `pending`. */
struct splitter {
	struct buffer pending;
	size_t used;
	uint64_t offset;    /* in the file of the first unused byte, or NOWHERE */
	uint64_t blob_size; /* what is still to come of it */
	struct buffer *blob;
	bool damaged; /* a record had an impossible size, so those after it cannot be found */
	struct aligned_record copy;
};

/* Room for SPLITTER_ROOM bytes, or NULL. The caller adds what it used to `pending.size`. */
void *splitter_make_room(struct splitter *splitter);

/* The next whole record, borrowed until the next call, and its offset; or NULL. */
const struct perf_event_header *splitter_next(struct splitter *splitter, uint64_t *offset);

/* Says that the last record is followed by bytes outside its size. They go to `blob`, if any. */
void splitter_expect_blob(struct splitter *splitter, uint64_t size, struct buffer *blob);

/* Whether the bytes so far end within a record. */
bool splitter_is_midway(const struct splitter *splitter);

/* The whole record at `bytes`: in place if that is aligned, and otherwise in `copy`. */
const struct perf_event_header *record_align(const void *bytes, struct aligned_record *copy);
