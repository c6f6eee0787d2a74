/*
 * Reading perf.data in any of its forms, none of it trusted. Opening goes through it once and notes
 * when each stretch of records begins; after that it can be read in order of time, again and again.
 * docs/reference/limits.md has the limits.
 */
#pragma once

#include <hindcast/record.h>

#include "base/error.h"
#include "base/progress.h"
#include "base/reader.h"
#include "perfdata/layout.h"
#include "perfdata/summary.h"

struct perfdata;

/* Whether a file that begins with these bytes is perf.data; and the same of a directory. */
bool perfdata_recognises(const void *start, size_t size);
bool perfdata_recognises_directory(int directory);

/*
 * Reads a file, a directory, or a pipe to its end. Borrows `name`, and `file` for the call.
 * `progress_listener`, if any, is told of the bytes read of each file, but not of a pipe.
 */
struct perfdata *perfdata_open(int file, const char *name,
			       struct progress_listener *progress_listener, struct hc_error *error);
void perfdata_close(struct perfdata *data);

const struct perfdata_summary *perfdata_summary(const struct perfdata *data);

/* Its events, which records point to. They live as long as `data`. */
const struct hc_event *const *perfdata_events(const struct perfdata *data, size_t *count);

/* The one that has this id, or NULL. */
const struct hc_event *perfdata_event_with_id(const struct perfdata *data, uint64_t id);

/* Whether samples may have been taken before its first: it is a dump, or one of a rotation. */
bool perfdata_begins_late(const struct perfdata *data);

/* Borrows the record for the call. Returns 0 to go on, or -1 with `error` set. */
typedef int perfdata_visitor(const struct hc_record *record, void *context, struct hc_error *error);

/*
 * Visits the kernel's records in order of time. What perf made up has time 0, and so comes first;
 * a record with no place for a time is given one just after its predecessor's. One that cannot be
 * decoded is visited as HC_RECORD_OTHER with no `event`.
 */
int perfdata_read(const struct perfdata *data, perfdata_visitor *visit, void *context,
		  struct hc_error *error);

/* The body of a feature section, which lives as long as `data`. Empty if there is none. */
struct reader perfdata_feature(const struct perfdata *data, unsigned feature);

/* A feature that is one string, or "". */
const char *perfdata_feature_text(const struct perfdata *data, unsigned feature);

/* Sets what to add to the file's times to get wall-clock ones. False if the file does not say. */
bool perfdata_clock_offset(const struct perfdata *data, int64_t *offset);

struct perfdata_build_id {
	const char *path;
	const uint8_t *bytes;
	size_t size;
};

/* Takes the next of the host's entries from the body of FEATURE_BUILD_ID. False at its end. */
bool perfdata_next_build_id(struct reader *body, struct perfdata_build_id *entry);
