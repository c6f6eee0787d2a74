#include "capture/ring.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "host/procfs.h"

struct hc_ring *hc_ring_new(struct hc_error *error)
{
	struct hc_ring *ring = allocate(sizeof(*ring), error);

	if (!ring)
		return NULL;
	return ring_ref(ring);
}

struct hc_ring *ring_ref(struct hc_ring *ring)
{
	ring->references++;
	return ring;
}

void hc_ring_unref(struct hc_ring *ring)
{
	if (!ring || --ring->references)
		return;
	if (ring->control)
		munmap(ring->control, ring->size + (size_t)getpagesize());
	map_for_each(entry, &ring->events)
		event_unref(entry->value);
	map_free(&ring->events);
	array_free(&ring->writers);
	buffer_free(&ring->copy);
	losses_free(&ring->losses);
	free(ring);
}

static int explain_locked_memory(size_t size, struct hc_error *error)
{
	struct rlimit locked = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &locked);
	return error_set(
		error, EPERM,
		"cannot lock %zu KiB a CPU for rings: a user's rings may take "
		"kernel.perf_event_mlock_kb (%ld) a CPU plus `ulimit -l` (%ju) in all; raise "
		"either, or use smaller rings",
		size / 1024, procfs_kernel_setting("perf_event_mlock_kb", 0),
		(uintmax_t)locked.rlim_cur / 1024);
}

int hc_ring_map(struct hc_ring *ring, int descriptor, size_t pages, struct hc_error *error)
{
	size_t page_size = (size_t)getpagesize();

	if (ring->control)
		return error_set(error, EBUSY, "the ring is mapped already");
	if (__builtin_popcountl(pages) != 1 || pages > UINT32_MAX)
		return error_set(error, EINVAL, "a ring cannot have %zu pages; give a power of two",
				 pages);

	/* The kernel overwrites a ring whose tail we cannot write. */
	char *mapping =
		mmap(NULL, (pages + 1) * page_size, PROT_READ | (ring->backward ? 0 : PROT_WRITE),
		     MAP_SHARED, descriptor, 0);

	if (mapping == MAP_FAILED)
		return errno == EPERM
			       ? explain_locked_memory((pages + 1) * page_size, error)
			       : error_system(error, "cannot map a ring of %zu pages", pages);
	ring->control = (struct perf_event_mmap_page *)mapping;
	ring->data = mapping + page_size;
	ring->size = pages * page_size;
	return 0;
}

int ring_add_writer(struct hc_ring *ring, struct hc_event *event,
		    const struct event_descriptor *open, struct hc_error *error)
{
	if (!map_put(&ring->events, open->id, event))
		return error_memory(error);
	event_ref(event);
	if (!array_append(&ring->writers,
			  (struct ring_writer){ event, open->descriptor, open->id }))
		return error_memory(error);
	return 0;
}

static uint64_t dropped_by(const struct ring_writer *writer)
{
	return event_read_dropped(writer->event, writer->descriptor, writer->id);
}

void ring_remove_writers(struct hc_ring *ring, const struct hc_event *event)
{
	size_t first_live = ring->hung_up;
	size_t kept = 0;

	array_for_each(writer, &ring->writers) {
		if (writer->event != event) {
			ring->writers.items[kept++] = *writer;
			continue;
		}
		ring->dropped_by_closed += dropped_by(writer);
		ring->hung_up -= (size_t)(writer - ring->writers.items) < first_live;
		ring->stopped = true;
	}
	ring->writers.count = kept;
}

uint64_t ring_dropped(const struct hc_ring *ring)
{
	uint64_t dropped = ring->dropped_by_closed;

	array_for_each(writer, &ring->writers)
		dropped += dropped_by(writer);
	return dropped;
}

int ring_descriptor(const struct hc_ring *ring)
{
	return ring->hung_up < ring->writers.count ? ring->writers.items[ring->hung_up].descriptor
						   : -1;
}

static bool has_hung_up(int descriptor)
{
	return poll(&(struct pollfd){ .fd = descriptor }, 1, 0) > 0;
}

/* A task's events all hang up at once. Without the loop each would cost the reader a wake-up. */
void ring_hang_up(struct hc_ring *ring)
{
	if (ring_descriptor(ring) < 0)
		return;
	do
		ring->hung_up++;
	while (has_hung_up(ring_descriptor(ring)));
	ring->stopped |= ring_descriptor(ring) < 0;
}

int ring_refresh(struct hc_ring *ring, struct hc_error *error)
{
	if (!ring->backward) {
		ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
		return 0;
	}

	int overwritten = ring_copy_backward(ring, &ring->copied_up_to, &ring->copy);

	if (overwritten < 0)
		return error_memory(error);
	ring->overwritten |= overwritten;
	ring->head = ring->tail + ring->copy.size;
	return 0;
}

void ring_bytes(const struct hc_ring *ring, uint64_t position, size_t size, struct iovec parts[2])
{
	size_t offset = position & (ring->size - 1);
	size_t first = MIN(size, ring->size - offset);

	parts[0] = (struct iovec){ (void *)(ring->data + offset), first };
	parts[1] = (struct iovec){ (void *)ring->data, size - first };
}

const struct perf_event_header *ring_record_copied(struct hc_ring *ring, uint64_t position)
{
	if (ring->backward)
		return (const void *)(ring->copy.data + (position - ring->tail));

	const struct perf_event_header *header =
		(const void *)(ring->data + (position & (ring->size - 1)));
	struct iovec parts[2];

	ring_bytes(ring, position, header->size, parts);
	buffer_clear(&ring->copy);
	buffer_put(&ring->copy, parts[0].iov_base, parts[0].iov_len);
	buffer_put(&ring->copy, parts[1].iov_base, parts[1].iov_len);
	return ring->copy.failed ? NULL : (const void *)ring->copy.data;
}

void ring_unread(const struct hc_ring *ring, struct iovec parts[2])
{
	if (ring->backward) {
		parts[0] = (struct iovec){ ring->copy.data, ring->copy.size };
		parts[1] = (struct iovec){ 0 };
	} else {
		ring_bytes(ring, ring->tail, ring->head - ring->tail, parts);
	}
}

void ring_release(struct hc_ring *ring, uint64_t position)
{
	if (!ring->backward)
		__atomic_store_n(&ring->control->data_tail, position, __ATOMIC_RELEASE);
	else if (position == ring->head)
		buffer_free(&ring->copy);
	else
		array_close_gap(ring->copy.data, &ring->copy.size, 0, position - ring->tail, 1);
	ring->tail = position;
}
