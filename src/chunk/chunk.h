/* Making and filling a chunk. tables.h says what is in one. */
#pragma once

#include "base/error.h"
#include "chunk/loss.h"
#include "chunk/tables.h"

/* Borrows the chunk for the call. Returns 0 to go on, or -1 with `error` set. */
typedef int chunk_visitor(const struct chunk *chunk, void *context, struct hc_error *error);

/* Whether a row is wanted: a sample, unless its user names another table. */
typedef bool sample_filter(const struct chunk *chunk, uint32_t row, const void *context);

/* An empty chunk, or NULL when memory runs out. */
struct chunk *chunk_new(void);
void chunk_free(struct chunk *chunk);

/* Makes it empty again and keeps its memory. */
void chunk_clear(struct chunk *chunk);

/*
 * These return the number of the string or row; when memory runs out, 0, and set `failed`. Samples
 * and losses are appended. Any other row is kept once, and takes a later one's non-zero fields.
 */
chunk_string chunk_add_string(struct chunk *chunk, const char *text);
uint32_t chunk_add_row(struct chunk *chunk, struct row_set *table, const void *row);

/* For example: chunk_add(chunk, stacks, .caller = caller, .frame = frame) */
#define chunk_add(chunk, table, ...)              \
	chunk_add_row(chunk, &(chunk)->table.set, \
		      &(__typeof__(*(chunk)->table.items)){ __VA_ARGS__ })

static inline const char *chunk_text(const struct chunk *chunk, chunk_string string)
{
	return string_pool_get(&chunk->strings, string);
}

static inline const char *chunk_cgroup_path(const struct chunk *chunk, uint32_t cgroup)
{
	return chunk_text(chunk, chunk->cgroups.items[cgroup].path);
}

static inline const char *chunk_event_name(const struct chunk *chunk, uint32_t event)
{
	return chunk_text(chunk, chunk->events.items[event].name);
}

static inline uint64_t chunk_sample_count(const struct chunk *chunk, uint32_t row)
{
	return 1 + (uint64_t)chunk->samples.items[row].repeats;
}

/* Appends a loss of the whole host that lasted as long as the chunk. */
void chunk_add_loss(struct chunk *chunk, enum loss_kind kind, uint64_t count);

/* Appends `count` samples whose periods come to that of `sum`. */
void chunk_add_sum(struct chunk *chunk, struct chunk_sample sum, uint64_t count);

/* Whether both have the same host, boot and scope. */
bool chunk_same_recorder(const struct chunk *a, const struct chunk *b);

/* Puts the samples in order of time. */
void chunk_sort(struct chunk *chunk);
