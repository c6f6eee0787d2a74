#include "capture/cursor.h"

#include "capture/decode.h"

struct cursor cursor_make(struct hc_ring *ring, uint64_t now)
{
	return (struct cursor){ .ring = ring_ref(ring), .scanned = ring->tail, .previous = now };
}

void cursor_free(struct cursor *cursor)
{
	hc_ring_unref(cursor->ring);
	array_free(&cursor->entries);
	array_free(&cursor->throttles);
}

static const struct hc_event *event_of(const struct hc_ring *ring,
				       const struct perf_event_header *header)
{
	static const struct perf_event_attr identified = { .sample_type = PERF_SAMPLE_IDENTIFIER,
							   .sample_id_all = 1 };

	return map_get(&ring->events, record_id(&identified, header));
}

static bool insert(struct cursor *cursor, uint64_t time, uint64_t position)
{
	struct cursor_entry entry = { time, position };
	size_t index = cursor->entries.count;

	if (!array_append(&cursor->entries, entry))
		return false;
	for (; index > cursor->next && cursor->entries.items[index - 1].time > time; index--)
		cursor->entries.items[index] = cursor->entries.items[index - 1];
	cursor->entries.items[index] = entry;
	return true;
}

int cursor_refresh(struct cursor *cursor, struct hc_error *error)
{
	struct hc_ring *ring = cursor->ring;

	if (ring_refresh(ring, error) < 0)
		return -1;
	while (cursor->scanned < ring->head) {
		const struct perf_event_header *header = ring_record(ring, cursor->scanned);

		if (!header)
			return error_memory(error);
		if (header->size < sizeof(*header))
			return error_set(error, EIO, "the ring of CPU %d is corrupt", ring->cpu);

		const struct hc_event *event = event_of(ring, header);
		uint64_t time = event ? record_time(&event->attr, header) : cursor->previous;

		if (ring->overwritten && !insert(cursor, time, CURSOR_OVERWRITTEN))
			return error_memory(error);
		ring->overwritten = false;
		if (!insert(cursor, time, cursor->scanned))
			return error_memory(error);
		cursor->scanned += header->size;
	}
	return 0;
}

static struct cursor_throttle *throttle_of(struct cursor *cursor, const struct hc_event *event)
{
	array_for_each(throttle, &cursor->throttles)
		if (throttle->event == event)
			return throttle;
	if (!array_append(&cursor->throttles, (struct cursor_throttle){ event, cursor->previous }))
		return NULL;
	return array_last(&cursor->throttles);
}

/* The kernel reports a loss when it is over. When it began follows from the records before. */
static void date_loss(struct cursor *cursor, struct hc_record *record)
{
	uint32_t type = record->header ? record->header->type : PERF_RECORD_LOST;
	bool throttling = type == PERF_RECORD_THROTTLE || type == PERF_RECORD_UNTHROTTLE;
	struct cursor_throttle *throttle = throttling ? throttle_of(cursor, record->event) : NULL;

	if (record->kind == HC_RECORD_LOSS)
		record->loss.since =
			MIN(throttle ? throttle->since : cursor->previous, record->time);
	else if (throttle)
		throttle->since = record->time;
}

void cursor_take(struct cursor *cursor, struct hc_record *record)
{
	struct cursor_entry entry = cursor->entries.items[cursor->next++];
	bool overwritten = entry.position == CURSOR_OVERWRITTEN;
	const struct perf_event_header *header =
		overwritten ? NULL : ring_record(cursor->ring, entry.position);
	const struct hc_event *event = header ? event_of(cursor->ring, header) : NULL;

	if (!event || !record_decode(&event->attr, header, record))
		*record = (struct hc_record){
			.kind = HC_RECORD_LOSS,
			.pid = -1,
			.tid = -1,
			.header = header,
			.loss = { overwritten ? HC_LOSS_OVERWRITTEN : HC_LOSS_RING_FULL, 1 },
		};
	record->event = event;
	record->time = entry.time;
	record->cpu = cursor->ring->cpu;
	if (record->kind != HC_RECORD_SAMPLE)
		date_loss(cursor, record);
	cursor->previous = entry.time;
}

void cursor_release(struct cursor *cursor)
{
	uint64_t oldest = cursor->scanned;

	if (cursor->next == 0)
		return;
	array_remove(&cursor->entries, 0, cursor->next);
	cursor->next = 0;
	array_for_each(entry, &cursor->entries)
		oldest = MIN(oldest, entry->position);
	ring_release(cursor->ring, oldest);
}
