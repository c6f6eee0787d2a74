/*
 * Copying a backward ring while the kernel writes to it. Its head counts down, so the newest record
 * lies at the head and older ones above it, and new records destroy the oldest. Pausing the ring
 * would drop whatever arrived meanwhile. Instead we copy, see how far the head moved, and distrust
 * that much of the old end.
 */
#include <string.h>

#include "capture/ring.h"

/*
 * A task, a softirq, an interrupt and an NMI may each have claimed room that the head omits, and it
 * omits all that the inner ones write until the outermost is done.
 */
enum {
	NESTED_WRITERS = 4,
	LEAST_MARGIN = 4096,
	ATTEMPTS = 4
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

	size_t margin = MIN(MAX(NESTED_WRITERS * largest, LEAST_MARGIN), untouched / 2);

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

static uint64_t load_head(const struct hc_ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/* Copies what lies between `head` and `since`, and returns how far the head moved meanwhile. */
static uint64_t copy_once(const struct hc_ring *ring, uint64_t head, uint64_t since,
			  struct buffer *copy)
{
	struct iovec parts[2];

	ring_bytes(ring, head, MIN(since - head, ring->size), parts);
	buffer_clear(copy);
	buffer_put(copy, parts[0].iov_base, parts[0].iov_len);
	buffer_put(copy, parts[1].iov_base, parts[1].iov_len);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return head - load_head(ring);
}

int ring_copy_backward(const struct hc_ring *ring, uint64_t *since, struct buffer *records)
{
	AUTO_BUFFER struct buffer copy = { 0 };
	uint64_t head = load_head(ring);
	size_t length = 0;

	if (head == *since)
		return 0;
	/* Allocate first: the longer the copy takes, the more of it is overwritten. */
	if (!buffer_reserve(&copy, ring->size))
		return -1;
	/* Being preempted in a flood can spoil all of a copy, and another try costs little. */
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		head = load_head(ring);

		uint64_t moved = copy_once(ring, head, *since, &copy);

		length = intact_length(ring, &copy, moved);
		if (length == *since - head || moved < ring->size / 2)
			break;
	}
	if (length && !append_reversed(records, copy.data, length))
		return -1;

	bool overwritten = length < *since - head;

	*since = head;
	return overwritten;
}
