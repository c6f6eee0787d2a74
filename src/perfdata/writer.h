/*
 * Writes perf.data as perf 6.1 reads it, in the file form or the pipe form. Records come ready
 * made: from a ring, or from perfdata/synthesis.h. Until it is finished a file has the data size 0,
 * which marks it as unfinished, and holds every record written so far.
 */
#pragma once

#include <linux/perf_event.h>
#include <sys/uio.h>

#include "base/buffer.h"
#include "base/error.h"
#include "perfdata/packer.h"

struct perfdata_writer;

/* With several events, each needs `sample_id_all`, PERF_SAMPLE_IDENTIFIER and ids of its own. */
struct perfdata_output_event {
	const struct perf_event_attr *attr;
	const char *name;
	const uint64_t *ids;
	size_t id_count;
	uint32_t group_size; /* of a leader: how many events, itself and those right after it */
};

struct perfdata_output {
	int descriptor;   /* empty, and still the caller's */
	const char *name; /* for messages */
	bool pipe;        /* the form that needs no seeking */
	int zstd_level;   /* 0 for no compression */
	const struct perfdata_output_event *events;
	size_t event_count;
};

/* Writes nothing yet. Borrows all that `output` points to. */
struct perfdata_writer *perfdata_writer_new(const struct perfdata_output *output,
					    struct hc_error *error);
void perfdata_writer_free(struct perfdata_writer *writer);

/*
 * The body of a feature section, to be filled in; an empty one is left out. The writer itself makes
 * those that describe events, groups and compression. A file takes features until it is finished,
 * a pipe only until its first record, and only those that perf knows.
 */
struct buffer *perfdata_writer_feature(struct perfdata_writer *writer, uint8_t feature);

/* Appends a string as feature sections hold them. */
void describe_string(struct buffer *body, const char *text);

/*
 * Appends records, unbuffered. One may span two parts, but the last part must end with its last.
 * `packer` has the output's level, or is NULL for the writer's own. Threads that each have one may
 * be in this call at once, and in no other: they compress side by side, and take turns to write.
 */
int perfdata_write_parts(struct perfdata_writer *writer, struct packer *packer,
			 const struct iovec *parts, size_t count, struct hc_error *error);

/* Appends the records in a buffer, and clears it. Fails if the buffer has. */
int perfdata_write(struct perfdata_writer *writer, struct buffer *records, struct hc_error *error);

/* How many bytes have gone to the descriptor. */
uint64_t perfdata_writer_size(const struct perfdata_writer *writer);

/* Writes the features, and last of all the header that makes the file a finished one. */
int perfdata_writer_finish(struct perfdata_writer *writer, struct hc_error *error);
