/*
 * A ring's unread records in order of time. The ring itself is only nearly in order: an interrupt
 * can write its record between another's being stamped and being written.
 */
#pragma once

#include <hindcast/record.h>

#include "capture/ring.h"

/* Besides records, a cursor holds the losses for which the kernel writes none. */
enum cursor_entry_kind {
	CURSOR_RECORD,      /* `value` is its position */
	CURSOR_DROPPED,     /* `value` is how many records the ring has ever dropped */
	CURSOR_OVERWRITTEN, /* what came just before is gone */
	CURSOR_THROTTLED,   /* the ring has ended with an event throttled */
};

struct cursor_entry {
	uint64_t time;
	uint64_t value : 62;
	uint64_t kind : 2;
};

struct cursor {
	struct hc_ring *ring; /* a reference */
	ARRAY(struct cursor_entry) entries;
	size_t next;       /* the first entry not yet taken */
	uint64_t scanned;  /* the position up to which there are entries */
	uint64_t newest;   /* the latest time of any entry so far */
	uint64_t previous; /* the time of the last record taken: where a loss would begin */
	uint64_t old_tail; /* the ring's tail at the last refresh */
	uint64_t last_id;  /* and its event, which most records share with the one before */
	const struct hc_event *last_event;
	uint64_t dropped; /* the value of the last CURSOR_DROPPED */
};

struct cursor cursor_make(struct hc_ring *ring, uint64_t now);
void cursor_free(struct cursor *cursor);

/* Takes in what the kernel has written since the last call. `now` was read before this one. */
int cursor_refresh(struct cursor *cursor, uint64_t now, struct hc_error *error);

static inline bool cursor_is_empty(const struct cursor *cursor)
{
	return cursor->next == cursor->entries.count;
}

/* The time of the next record of a cursor that is not empty. */
static inline uint64_t cursor_time(const struct cursor *cursor)
{
	return cursor->entries.items[cursor->next].time;
}

/*
 * Decodes that record and moves past it. It lasts until the next call on the cursor. False if it
 * was a loss that has been delivered already.
 */
bool cursor_take(struct cursor *cursor, struct hc_record *record);

/* When a loss began that it knows of and has not given yet, or UINT64_MAX. */
uint64_t cursor_loss_ahead(const struct cursor *cursor);

/* Gives the kernel back the room of the records taken. */
void cursor_release(struct cursor *cursor);
