/* Writing a store: one writer to a directory, used by one thread at a time. Its calls block. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "store/store.h"

#define STORE_MIN_SIZE (256 * KIB)
#define STORE_MIN_AGE (2 * SECOND)

struct store_writer;

/* Makes the directory if need be, locks it, seals what a killed writer left and applies limits. */
struct store_writer *store_writer_open(const char *directory, const struct store_limits *limits,
				       struct hc_error *error);

/*
 * Sorts the chunk and stores it; a census begins a new segment. A failure leaves the store whole
 * and without the chunk, and the next call may succeed.
 */
int store_writer_append(struct store_writer *writer, struct chunk *chunk, struct hc_error *error);

/* Whether the open segment is long or large enough, or had to begin without a census. */
bool store_writer_wants_census(const struct store_writer *writer);

/* Seals the open segment, and frees the writer even if that fails. */
int store_writer_close(struct store_writer *writer, struct hc_error *error);
