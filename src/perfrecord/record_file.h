/* One perf.data file of a recording, from its creation until it has its final name. */
#pragma once

#include "base/checked_path.h"
#include "perfdata/synthesis.h"
#include "perfdata/writer.h"
#include "perfrecord/record_options.h"

/* What all of a recording's files say of its events. A zeroed one is empty. */
struct event_catalogue {
	ARRAY(struct perfdata_output_event) events;
	ARRAY(uint64_t) ids;
	struct buffer tracepoints;
	struct buffer kernel; /* records of where it lies; empty if that is hidden */
	struct stamp stamp;   /* for made-up records, at the time 0 */
};

/* Borrows from both lists, which must be open. The second may be empty. */
int event_catalogue_make(struct event_catalogue *catalogue, const struct hc_events *sampled,
			 const struct hc_events *side_band, struct hc_error *error);
void event_catalogue_free(struct event_catalogue *catalogue);

struct record_file {
	const struct record_options *options;
	const struct event_catalogue *catalogue;
	const char *path;                 /* "-" for standard output */
	const struct checked_path *place; /* where `path` led when the recording began */
	int descriptor;                   /* -1 when closed */
	struct perfdata_writer *writer;

	/* What it holds, as its writers tell it. Times are on the samples' clock. */
	uint64_t since;
	uint64_t until;
	uint64_t samples;
	uint64_t lost;       /* records that did not fit a ring */
	uint64_t throttled;  /* how often the kernel paused sampling */
	uint64_t wrapped_at; /* samples before this time were overwritten; or 0 */
	uint64_t unnamed;    /* samples whose task had been forgotten */
};

/* Where the options send the recording. */
const char *record_file_path(const struct record_options *options);

/* Finds where the path leads, and renames what an earlier recording left there to PATH.old. */
int record_file_make_room(const struct record_options *options, struct checked_path *place,
			  struct hc_error *error);

/* Fill in the first four fields. Closes what was open, and begins anew with an empty file. */
int record_file_create(struct record_file *file, struct hc_error *error);

/* Writes records, after whatever must open a file, and clears the buffer. */
int record_file_write(struct record_file *file, struct buffer *records, struct hc_error *error);

/* Leaves a whole file at `path`. */
int record_file_finish(struct record_file *file, struct hc_error *error);
void record_file_close(struct record_file *file);
