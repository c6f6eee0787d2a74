/*
 * One ring, read as a run of records at ever-growing byte positions, oldest first. A forward ring
 * is read in place. A backward ring is read from a copy, since the kernel does not wait for us.
 */
#pragma once

#include <sys/uio.h>
#include <time.h>

#include <hindcast/ring.h>

#include "base/buffer.h"
#include "base/map.h"
#include "capture/event.h"
#include "capture/losses.h"

/* A descriptor whose records go to the ring. */
struct ring_writer {
	const struct hc_event *event;
	int descriptor;
	uint64_t id;
};

struct hc_ring {
	struct perf_event_mmap_page *control; /* NULL until it is mapped */
	const char *data;
	size_t size;
	int cpu;
	clockid_t clock;
	bool backward;
	unsigned references;

	ARRAY(struct ring_writer) writers; /* those that are open */
	size_t hung_up;    /* how many of them, from the first on, are known to have hung up */
	struct map events; /* every event that wrote, by the ids on its records */

	uint64_t tail; /* what lies before this position has been released */
	uint64_t head;
	struct buffer copy;    /* backward: from `tail` to `head`; forward: a record that wrapped */
	uint64_t copied_up_to; /* backward: the kernel's head at the last refresh */
	bool overwritten;      /* backward: a refresh found records gone; the reader clears this */

	struct losses losses;
	uint64_t dropped_by_closed; /* writers that can no longer be asked */
	bool stopped; /* some writer has, so no LOST record may come; the reader clears this */
};

struct hc_ring *ring_ref(struct hc_ring *ring);

int ring_add_writer(struct hc_ring *ring, struct hc_event *event,
		    const struct event_descriptor *open, struct hc_error *error);

/* Call it once the event is disabled, and before it is closed. */
void ring_remove_writers(struct hc_ring *ring, const struct hc_event *event);

/*
 * How many records have ever found the ring full, those that LOST records tell of included.
 * Takes a system call a writer. Always 0 before Linux 6.0.
 */
uint64_t ring_dropped(const struct hc_ring *ring);

/*
 * The descriptor to poll, or -1 once all have hung up. The kernel wakes every descriptor of a ring,
 * so one stands for all until it hangs up; then call ring_hang_up(), read the ring, since that
 * call uses up its wake-up, and ask again.
 */
int ring_descriptor(const struct hc_ring *ring);
void ring_hang_up(struct hc_ring *ring);

/* Moves `head` past what the kernel has written since the last call. */
int ring_refresh(struct hc_ring *ring, struct hc_error *error);

/* For ring_record(): one that cannot be read in place. */
const struct perf_event_header *ring_record_copied(struct hc_ring *ring, uint64_t position);

/* The record at a position from `tail` up to `head`, or NULL. Borrowed until the next call. */
static inline const struct perf_event_header *ring_record(struct hc_ring *ring, uint64_t position)
{
	size_t offset = position & (ring->size - 1);
	/* Records are multiples of 8 bytes, so a header never wraps. */
	const struct perf_event_header *header = (const void *)(ring->data + offset);

	return ring->backward || offset + header->size > ring->size
		       ? ring_record_copied(ring, position)
		       : header;
}

/* Everything from `tail` to `head`, in two parts of which the second may be empty. */
void ring_unread(const struct hc_ring *ring, struct iovec parts[2]);

/* Gives back the room of the records before `position`. */
void ring_release(struct hc_ring *ring, uint64_t position);

/*
 * Appends a backward ring's records to `records`, oldest first, without pausing it. `since` is the
 * kernel's head at an earlier copy, or 0 for all, and is moved on. Returns 1 if some records after
 * it had been overwritten, else 0; or -1 when memory runs out.
 */
int ring_copy_backward(const struct hc_ring *ring, uint64_t *since, struct buffer *records);

/* The `size` bytes at a position of the mapping, which may wrap, in two parts. */
void ring_bytes(const struct hc_ring *ring, uint64_t position, size_t size, struct iovec parts[2]);
