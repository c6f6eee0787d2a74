/*
 * A ring's unread records in order of time. The ring itself is only nearly in order: an interrupt
 * can write its record between another's being stamped and being written.
 */
#pragma once

#include <hindcast/record.h>

#include "capture/ring.h"

struct cursor_entry {
	uint64_t time;
	uint64_t position; /* or CURSOR_OVERWRITTEN */
};

/* In place of a position: the span before this entry's time was overwritten. */
#define CURSOR_OVERWRITTEN UINT64_MAX

struct cursor_throttle {
	const struct hc_event *event;
	uint64_t since;
};

struct cursor {
	struct hc_ring *ring; /* a reference */
	ARRAY(struct cursor_entry) entries;
	size_t next;       /* the first entry not yet taken */
	uint64_t scanned;  /* the position up to which there are entries */
	uint64_t previous; /* the time of the last record taken: where a loss would begin */
	ARRAY(struct cursor_throttle) throttles;
};

struct cursor cursor_make(struct hc_ring *ring, uint64_t now);
void cursor_free(struct cursor *cursor);

/* Takes in what the kernel has written since the last call. */
int cursor_refresh(struct cursor *cursor, struct hc_error *error);

static inline bool cursor_is_empty(const struct cursor *cursor)
{
	return cursor->next == cursor->entries.count;
}

/* The time of the next record of a cursor that is not empty. */
static inline uint64_t cursor_time(const struct cursor *cursor)
{
	return cursor->entries.items[cursor->next].time;
}

/* Decodes that record and moves past it. It lasts until the next call on the cursor. */
void cursor_take(struct cursor *cursor, struct hc_record *record);

/* Gives the kernel back the room of the records taken. */
void cursor_release(struct cursor *cursor);
