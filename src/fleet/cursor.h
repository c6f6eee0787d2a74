/*
 * How far the shipper has come, and the batch that it is sending, in two files of its directory.
 * A batch is on disk before any of it is sent, so every attempt sends the same rows.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "fleet/schema.h"

/* The shipper's session, and so its directory under the base. */
#define FLEET_SESSION "fleet"

/* Zeroed, it stands before all history. It is stored as it is, so add only at its end. */
struct fleet_cursor {
	int64_t until; /* all that came before has been shipped or has expired */
	uint64_t rows;
	uint64_t bytes; /* as sent */
	/* History that was gone before it could be sent: all of it, and the latest stretch. */
	int64_t expired_ns;
	int64_t expired_since;
	int64_t expired_until;
	int64_t expired_noticed;
	char failure[512]; /* of the last attempt, or "" */
};

struct packed_batch {
	struct fleet_cursor next;              /* what the cursor becomes once it has arrived */
	struct buffer rows[FLEET_TABLE_COUNT]; /* each a zlib stream, or empty */
};

#define AUTO_PACKED_BATCH CLEANUP(packed_batch_free)

/* Both fill in a zeroed struct. They return 1, or 0 if there is none; EBADMSG means damage. */
int cursor_load(int directory, struct fleet_cursor *cursor, struct hc_error *error);
int packed_batch_load(int directory, struct packed_batch *packed, struct hc_error *error);

/* Each replaces its file at one stroke, and returns once that would survive a power cut. */
int cursor_save(int directory, const struct fleet_cursor *cursor, struct hc_error *error);
int packed_batch_save(int directory, const struct packed_batch *packed, struct hc_error *error);

void packed_batch_remove(int directory);
void packed_batch_free(struct packed_batch *packed);

/* Moves the cursor up to `oldest`, the store's first instant, and counts what it skips. */
void cursor_skip_expired(struct fleet_cursor *cursor, int64_t oldest, int64_t now);

/* For those who watch: a base's cursor, counting what has expired but is yet to be skipped. */
int cursor_observe(const char *base, int64_t oldest, struct fleet_cursor *cursor,
		   struct hc_error *error);
