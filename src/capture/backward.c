/*
 * Copying a backward ring while the kernel writes to it. Its head counts down, so the newest record
 * lies at the head and older ones above it, and new records destroy the oldest. Pausing the ring
 * would drop whatever arrived meanwhile. Instead we copy, see how far the head moved, and distrust
 * that much of the old end.
 */
#include <string.h>

#include "capture/ring.h"

/* A task, a softirq, an interrupt and an NMI may each have claimed room that the head omits. */
enum {
	NESTED_WRITERS = 4
};

/* How many of the first `limit` bytes are whole records. Raises `largest` to the largest's size. */
static size_t whole_records(const char *bytes, size_t limit, size_t *largest)
{
	size_t length = 0;

	while (length + sizeof(struct perf_event_header) <= limit) {
		size_t size = ((const struct perf_event_header *)(bytes + length))->size;

		if (size == 0 || size % 8 || length + size > limit)
			break;
		*largest = MAX(*largest, size);
		length += size;
	}
	return length;
}

static size_t intact_length(const struct hc_ring *ring, const struct buffer *copy, uint64_t moved)
{
	size_t untouched = moved < ring->size ? ring->size - moved : 0;
	size_t largest = 0;

	whole_records(copy->data, MIN(copy->size, untouched), &largest);

	size_t margin = MIN(NESTED_WRITERS * largest, untouched / 2);

	return whole_records(copy->data, MIN(copy->size, untouched - margin), &largest);
}

static bool append_reversed(struct buffer *records, const char *newest_first, size_t length)
{
	char *room = buffer_reserve(records, length);

	if (!room)
		return false;
	for (size_t offset = 0, size; offset < length; offset += size) {
		size = ((const struct perf_event_header *)(newest_first + offset))->size;
		memcpy(room + length - offset - size, newest_first + offset, size);
	}
	records->size += length;
	return true;
}

int ring_copy_backward(const struct hc_ring *ring, uint64_t *since, struct buffer *records)
{
	AUTO_BUFFER struct buffer copy = { 0 };
	struct iovec parts[2];

	/* Allocate first: the longer the copy takes, the more of it is overwritten. */
	if (!buffer_reserve(&copy, ring->size))
		return -1;

	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	uint64_t written = *since - head;

	ring_bytes(ring, head, MIN(written, ring->size), parts);
	buffer_put(&copy, parts[0].iov_base, parts[0].iov_len);
	buffer_put(&copy, parts[1].iov_base, parts[1].iov_len);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);

	uint64_t moved = head - __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED);
	size_t length = intact_length(ring, &copy, moved);

	if (!append_reversed(records, copy.data, length))
		return -1;
	*since = head;
	return length < written;
}
