/* The feature sections that tell where, when and how a recording was made. */
#pragma once

#include <time.h>

#include <hindcast/record.h>

#include "perfdata/layout.h"
#include "perfdata/writer.h"

/* This machine's name, kernel, architecture and CPU count, and our version. */
void describe_host(struct perfdata_writer *writer);

/* The running kernel's build id, by which a reader knows it again after a reboot. */
void describe_kernel(struct perfdata_writer *writer);

/* `words` ends with NULL, and `program` goes before them. */
void describe_command(struct perfdata_writer *writer, const char *program, char *const *words);

/* The wall time at which the samples' clock read `time`. */
void describe_clock(struct perfdata_writer *writer, clockid_t clock, uint64_t time, int64_t wall);

/* Appends an entry of FEATURE_BUILD_ID, which is also a record for a pipe. */
void describe_build_id(struct buffer *body, const struct hc_mmap *mmap, bool in_kernel);

void describe_sample_times(struct perfdata_writer *writer, uint64_t first, uint64_t last);

/*
 * Appends the body of FEATURE_TRACING_DATA, from this kernel's tracefs; or nothing, if no event is
 * a tracepoint. perf refuses a file that has tracepoints and lacks it.
 */
int describe_tracepoints(struct buffer *body, const struct perfdata_output_event *events,
			 size_t count, struct hc_error *error);
