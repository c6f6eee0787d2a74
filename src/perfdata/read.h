/* The inside of the perf.data reader. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/map.h"
#include "base/progress.h"
#include "base/reader.h"
#include "base/units.h"
#include "capture/event.h"
#include "perfdata/layout.h"
#include "perfdata/summary.h"

#define READ_MAX_EVENTS 16384
#define READ_MAX_IDS (1 << 22)
#define READ_MAX_PARTS 4096
#define READ_MAX_FEATURE_BYTES (256 * MIB)
#define READ_MAX_BATCHES (1 << 22)
#define READ_MAX_OVERLAP (512 * MIB)
#define READ_MAX_INFLATION 4096
#define READ_MAX_TIME ((UINT64_C(1) << 62) - 1) /* so that two can be added */

/* A run of whole records that can be loaded by itself. */
struct batch {
	int file;
	uint32_t size;
	uint32_t packed_size; /* 0 if it lies in the input, and not compressed in the spool */
	uint32_t number;      /* in the order written, which settles ties */
	uint64_t offset;
	uint64_t earliest;
	uint64_t time_before; /* of the record before its first */
};

struct perfdata {
	const char *name;
	struct progress_listener *progress_listener; /* while it is being opened; or NULL */
	struct perfdata_summary summary;
	ARRAY(int) files;
	ARRAY(struct hc_event *) events;
	struct map events_by_id;
	uint64_t id_count;
	struct buffer features[FEATURE_COUNT];
	uint64_t feature_bytes;
	ARRAY(struct batch) batches; /* by their earliest time, once it is open */

	/* An unnamed file for the records that cannot be read twice where they are; or -1. */
	int spool;
	uint64_t spool_size;
};

/* Fails with EBADMSG if the file ends sooner. */
int read_exactly(const struct perfdata *data, int file, uint64_t offset, void *bytes, size_t size,
		 struct hc_error *error);

/* Reads the header, the events and the features of a file, and sets where its records lie. */
int read_header(struct perfdata *data, int file, uint64_t file_size,
		struct perfdata_section *records, struct hc_error *error);

/* Fails if `size` more bytes of features would be too many. */
int read_count_feature(struct perfdata *data, uint64_t size, struct hc_error *error);

/* Room for `size` more bytes of a feature's body, already counted in its size; or NULL. */
void *read_extend_feature(struct perfdata *data, unsigned feature, uint64_t size,
			  struct hc_error *error);

/* Adds an event, given its attributes and its ids. */
int read_add_event(struct perfdata *data, struct reader attr, struct reader ids,
		   struct hc_error *error);

/* Applies the body of a PERFDATA_EVENT_UPDATE. */
int read_update_event(struct perfdata *data, struct reader body, struct hc_error *error);

/* Settles what depends on all of the events and features having been read. */
int read_finish_events(struct perfdata *data, struct hc_error *error);

/*
 * The event of one of the kernel's records, or NULL if it is malformed. `time` comes as that of the
 * record before, and leaves as its own.
 */
const struct hc_event *read_place_record(const struct perfdata *data,
					 const struct perf_event_header *header, uint64_t *time);

/* The size of records that go on to the end of their file. */
#define READ_TO_END UINT64_MAX

/* Goes through records, and adds their batches. A pipe is read from where it stands. */
int read_index(struct perfdata *data, int file, bool is_pipe, struct perfdata_section records,
	       struct hc_error *error);

/* Compresses a batch's records into the spool, and notes where in `batch`. */
int read_spool(struct perfdata *data, struct batch *batch, const void *records,
	       struct hc_error *error);

/* Fills `records` with the batch's `size` bytes, from wherever they lie. */
int read_batch(const struct perfdata *data, const struct batch *batch, void *records,
	       struct hc_error *error);
