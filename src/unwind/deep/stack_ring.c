#include "unwind/deep/stack_ring.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/macros.h"

int stack_ring_open(struct stack_ring *ring, size_t size, struct hc_error *error)
{
	*ring = (struct stack_ring){
		.descriptor = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "deep_stacks", 0, 0,
					     (uint32_t)size, NULL),
		.size = size,
	};
	return ring->descriptor < 0 ? error_system(error, "cannot make a BPF ring") : 0;
}

/* The kernel shows the data twice in a row, so that no record wraps. Little of that is needed. */
static size_t readable_size(const struct stack_ring *ring)
{
	return (size_t)getpagesize() + ring->size +
	       MIN(ring->size, (size_t)(STACK_MOST_PAGES + 1) * STACK_PAGE_SIZE);
}

int stack_ring_map(struct stack_ring *ring, struct hc_error *error)
{
	size_t page = (size_t)getpagesize();
	void *head = mmap(NULL, readable_size(ring), PROT_READ, MAP_SHARED, ring->descriptor,
			  (off_t)page);

	if (head == MAP_FAILED)
		return error_system(error, "cannot map a BPF ring");

	void *tail = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, ring->descriptor, 0);

	if (tail == MAP_FAILED) {
		error_system(error, "cannot map a BPF ring");
		munmap(head, readable_size(ring));
		return -1;
	}
	ring->head = head;
	ring->tail = tail;
	return 0;
}

void stack_ring_close(struct stack_ring *ring)
{
	if (ring->tail) {
		munmap((void *)ring->head, readable_size(ring));
		munmap(ring->tail, (size_t)getpagesize());
	}
	close_descriptor(&ring->descriptor);
	array_free(&ring->unfinished);
	*ring = (struct stack_ring){ .descriptor = -1 };
}

/* Returns the record's length, with the busy bit if it could not be offered. */
static uint32_t offer(const struct stack_ring *ring, uint64_t position, stack_ring_reader *read,
		      void *context)
{
	const char *at = (const char *)ring->head + getpagesize() + (position & (ring->size - 1));
	uint32_t length = __atomic_load_n((const uint32_t *)at, __ATOMIC_ACQUIRE);

	if (!(length & BPF_RINGBUF_BUSY_BIT))
		read((const struct stack_record *)(at + BPF_RINGBUF_HDR_SZ), position, context);
	return length;
}

void stack_ring_scan(struct stack_ring *ring, stack_ring_reader *read, void *context)
{
	uint64_t head = __atomic_load_n(ring->head, __ATOMIC_ACQUIRE);

	for (size_t index = ring->unfinished.count; index-- > 0;)
		if (!(offer(ring, ring->unfinished.items[index], read, context) &
		      BPF_RINGBUF_BUSY_BIT))
			array_remove(&ring->unfinished, index, 1);

	/* A virtual CPU can be stopped in the middle of a record. Those after it must not wait. */
	while (ring->scanned < head) {
		uint32_t length = offer(ring, ring->scanned, read, context);

		if ((length & BPF_RINGBUF_BUSY_BIT) &&
		    !array_append(&ring->unfinished, ring->scanned))
			return;
		ring->scanned += BPF_RINGBUF_HDR_SZ + roundup(length & ~BPF_RINGBUF_BUSY_BIT, 8);
	}
}

void stack_ring_release(struct stack_ring *ring, uint64_t position)
{
	uint64_t offered = ring->unfinished.count ? ring->unfinished.items[0] : ring->scanned;

	__atomic_store_n(ring->tail, MIN(position, offered), __ATOMIC_RELEASE);
}
