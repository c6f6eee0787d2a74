/*
 * Writing chunks as one sealed segment: neighbours are merged into large blocks and compressed
 * well, in bounded memory. It only ever appends, so a pipe will do.
 */
#pragma once

#include "base/error.h"
#include "chunk/chunk.h"

struct segment_writer;

/*
 * Borrows `file`, and `name` for messages. A write that would take the output past `limit` bytes
 * is not made, and fails with EFBIG.
 */
struct segment_writer *segment_writer_new(int file, const char *name, uint64_t limit,
					  struct hc_error *error);
void segment_writer_free(struct segment_writer *writer);

/* A chunk_visitor, whose context is the writer. After a failure the writer can only be freed. */
int segment_writer_add(const struct chunk *chunk, void *context, struct hc_error *error);

/* Writes what is held back, and the mark without which a reader takes the file to be cut short. */
int segment_writer_finish(struct segment_writer *writer, struct hc_error *error);
