/* A chunk as bytes, before compression: tagged tables of tagged columns. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/units.h"
#include "chunk/chunk.h"

/* The most that one chunk may fill, both encoded and in memory. */
#define PAYLOAD_LIMIT (128 * MIB)

struct payload {
	struct buffer bytes;
	ARRAY(size_t) seams; /* where one kind of data gives way to another */
};

/* Fills a zeroed payload, which the caller frees even after a failure. */
int payload_encode(struct payload *payload, const struct chunk *chunk, struct hc_error *error);
void payload_free(struct payload *payload);

/*
 * Replaces what the chunk holds. `skipped` has a bit for the tag of each table to leave empty. The
 * bytes are not trusted: bad ones fail with EBADMSG.
 */
int payload_decode(const void *bytes, size_t size, uint64_t skipped, struct chunk *chunk,
		   struct hc_error *error);
